from .oracle import assert_answer as assert_answer
from .oracle import assert_conforms as assert_conforms
from .oracle import cases as cases
from .strategies import awkward_images as awkward_images
from .strategies import images as images
from .strategies import pattern as pattern
from .strategies import similarity_parameters as similarity_parameters
from .strategies import square_images as square_images
