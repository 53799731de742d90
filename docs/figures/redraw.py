"""Redraw the manual's pictures from generated images: python docs/figures/redraw.py [FOLDER]."""

import sys
from pathlib import Path

from PIL import Image

import selfsim
from selfsim import demo, pictures
from selfsim.experiments.standins import standin_shapes

folder = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent)
base = selfsim.shapes.ShapeIndex("fdg").add(*standin_shapes(per_class=2))
queries, labels = standin_shapes("small", per_class=1, seed=1)
hills = pictures.sample_image("hills", 128)
code = selfsim.encode(hills, range_size=4, max_contrast=0.75)

figures = {
    "demo.png": demo.demo_figure(
        demo.Textures.measure("optimized"), demo.Shapes.recognise("optimized")
    ),
    "texture.png": pictures.texture_figure(pictures.sample_image("cells")),
    "shape.png": pictures.shape_figure(queries[labels.index("duck")], base=base),
    "ifs.png": pictures.ifs_figure("fern"),
    "pifs.png": pictures.pifs_figure(code, original=hills),
}
for name, figure in figures.items():
    (folder / name).unlink(missing_ok=True)  # selfsim would not replace the copy made below
    figure.save(folder / name)
    with Image.open(folder / name) as full:  # a palette makes the file a third of the size
        small = full.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1)
    small.save(folder / name, optimize=True)
pictures.ifs_animation("sierpinski-triangle").save(folder / "ifs.gif")
