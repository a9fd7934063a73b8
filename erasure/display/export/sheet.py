"""A contact sheet of test images before and after the edit."""

from PIL import Image, ImageDraw, ImageFont

from erasure.dataset.pictures import image_bytes
from erasure.display.figures.style import one_line
from erasure.experiment.result import Result
from erasure.studies.images import ImageStudy

SHEET_NAME = "before-and-after.png"
_COLUMNS, _BANDS = 8, 3
_TILE, _MARGIN, _CAPTION, _GAP = 128, 76, 24, 4


def before_and_after_sheet(result: Result) -> bytes:
    """Return a PNG image in which each original test image is above its edited version."""
    study, font = ImageStudy(result), ImageFont.load_default(14)
    rows = study.test_rows(_COLUMNS * _BANDS)
    step = _TILE + _GAP
    band_height = _CAPTION + 2 * step
    size = _MARGIN + _COLUMNS * step, -(-len(rows) // _COLUMNS) * band_height
    sheet = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(sheet)
    for index, row in enumerate(rows):
        band, column = divmod(index, _COLUMNS)
        left, top = _MARGIN + column * step, band * band_height + _CAPTION
        caption = one_line(f"{study.concept.name}: {study.class_of(row)}", 18)
        draw.text((left, top - _GAP), caption, "black", font, anchor="ld")
        original = study.vectors[row]
        for line, (title, vector) in enumerate(
            {"Before": original, "After": study.eraser(original)}.items()
        ):
            image = study.canvas.draw(vector)
            scale = _TILE / max(image.size)
            tile = image.resize((round(scale * image.width), round(scale * image.height)))
            sheet.paste(tile, (left, top + line * step))
            if column == 0:
                draw.text((_GAP, top + line * step + _TILE // 2), title, "black", font, anchor="lm")
    return image_bytes(sheet)
