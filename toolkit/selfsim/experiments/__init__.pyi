from .extended import reproduce_extended as reproduce_extended
from .report import Confusion as Confusion
from .report import Report as Report
from .report import results_folder as results_folder
from .shapes import reproduce_shapes as reproduce_shapes
from .standins import standin_shapes as standin_shapes
from .textures import reproduce_textures as reproduce_textures
from .timing import reproduce_timing as reproduce_timing
