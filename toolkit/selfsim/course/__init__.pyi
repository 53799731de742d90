from .grading import Grade as Grade
from .grading import grade as grade
