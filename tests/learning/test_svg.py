"""One shape, as drawing programs and laser cutters save it."""

import gzip

import numpy as np
import PIL.Image
import pytest
from scenes import overlap

from streamshape.errors import InputError
from streamshape.geometry.polygons import fill_rings
from streamshape.learning.examples.folders import read_drawing

CORNERS = np.array([(30, 20), (170, 20), (170, 60), (90, 60), (90, 110), (30, 110)])
PAGE = 'width="200" height="150"'
PEN = 'fill="none" stroke="red"'
WHITE_PAGE = '<rect width="100%" height="100%" fill="#fff"/>'


def shape(attributes="", scale=1):
    return f'<polygon points="{" ".join(map(str, (CORNERS * scale).ravel()))}" {attributes}/>'


def svg(content, page=PAGE):
    spaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f"<svg {spaces} {page}>{content}</svg>"


def read(tmp_path, content, name="a.svg"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_drawing(tmp_path / name)


def assert_is_the_shape(example):
    truth = fill_rings([CORNERS * 8 - 0.5], (1600, 1200))
    assert overlap(fill_rings(example.source_rings, (1600, 1200)), truth) > 0.985


DOCUMENTS = {
    "hairline": svg(
        shape(f'{PEN} stroke-width="0.001"'), 'width="600mm" height="450mm" viewBox="0 0 200 150"'
    ),
    "hairline with a unit, on white": svg(WHITE_PAGE + shape(f'{PEN} stroke-width="0.001in"')),
    "hairline from a group": svg(f'<g {PEN} style="stroke-width:.002">{shape()}</g>'),
    "hairline from a class": svg(
        f"<style><![CDATA[g > .cut {{stroke-width: .002 !important}} ::odd {{}}]]></style><g {PEN}>"
        + shape('class="cut" style="stroke-width:90"')
        + "</g>"
    ),
    "hairline by a transform": svg(f'<g transform="matrix(.001 0 0 .001 0 0)">{shape(PEN, 1000)}</g>'),
    "hairline in a copy": svg(
        f'<use xlink:href="#a" {PEN} transform="scale(100)" stroke-width="1e-5"/>'
        + "<defs>{}</defs>".format(shape('id="a"', 0.01))
    ),
    "hairline in a symbol": svg(
        f'<symbol id="a" viewBox="0 0 200000 150000">{shape(PEN, 1000)}</symbol><use href="#a" {PAGE}/>'
    ),
    "non-scaling": svg(
        shape(f'{PEN} vector-effect="non-scaling-stroke"', 0.01), f'{PAGE} viewBox="0 0 2 1.5"'
    ),
    "non-scaling from a style sheet": svg(
        "<style>polygon {vector-effect: non-scaling-stroke}</style>"
        + shape(f'{PEN} transform="scale(50)"', 0.02)
    ),
    "two themes": svg(
        '<rect width="100%" height="100%" style="fill: light-dark(#fff, var(--dark, #121212))"/>'
        + shape('style="fill: light-dark(#fff, #000); stroke: light-dark(rgb(0, 0, 0), rgb(255, 255, 255))"')
    ),
    "variables": svg(
        "<style>:root {--paper: #fff; --ink: var(--unset, navy)} rect {fill: var(--paper)}</style>"
        + WHITE_PAGE
        + shape('fill="var(--ink)"')
    ),
    "entities": '<!DOCTYPE svg [<!ENTITY ink "fill:navy">]><!-- Illustrator -->'
    + svg(shape('style="&ink;"')),
    "garbled namespace": svg(shape() + "<x:note/>", f'{PAGE} xmlns:x="&amp;#38;#38;ns_sfw; "'),
    "nested groups": svg("<g>" * 99 + shape() + "</g>" * 99),
}


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_every_way_to_draw_the_shape_gives_the_same(tmp_path, kind):
    assert_is_the_shape(read(tmp_path, DOCUMENTS[kind]))


@pytest.mark.parametrize(
    ("encoding", "title"),
    [("UTF-16", "部品"), ("ISO-8859-1", "pièce"), ("windows-1251", "деталь"), ("Shift_JIS", "部品")],
)
def test_any_declared_encoding(tmp_path, encoding, title):
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + svg(f"<title>{title}</title>{shape()}")
    assert_is_the_shape(read(tmp_path, text.encode(encoding)))


@pytest.mark.parametrize("content", ["", "hello", svg(shape())[:-6], svg(f"<title>&nbsp;</title>{shape()}")])
def test_a_damaged_file_is_refused(tmp_path, content):
    with pytest.raises(InputError, match=r"a\.svg: not valid SVG"):
        read(tmp_path, content)


def test_compressed(tmp_path):
    assert_is_the_shape(read(tmp_path, gzip.compress(svg(shape()).encode()), "a.svgz"))


def test_a_linked_picture_is_found_beside_the_file(tmp_path):
    PIL.Image.fromarray(~fill_rings([CORNERS * 8 - 0.5], (1600, 1200))).save(tmp_path / "scan.png")
    assert_is_the_shape(read(tmp_path, svg(f'<image xlink:href="scan.png" {PAGE}/>')))


def copies(levels, each):
    groups = (
        f'<g id="g{level + 1}">' + f'<use href="#g{level}"/>' * each + "</g>" for level in range(levels)
    )
    return svg("<defs>{}{}</defs>".format(shape('id="g0"'), "".join(groups)) + f'<use href="#g{levels}"/>')


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        (svg("<g>" * 1000 + shape() + "</g>" * 1000), "100 groups"),
        (svg("<g>" * 5000 + shape() + "</g>" * 5000), "100 groups"),
        (copies(400, 1), "100 groups"),
        (copies(9, 10), "100,000 elements"),
        (svg("<g/>" * 100_000), "100,000 elements"),
    ],
    ids=["deep", "deeper", "chain of copies", "copies of copies", "many"],
)
def test_a_drawing_past_a_limit_is_refused(tmp_path, content, limit):
    with pytest.raises(InputError, match=rf"a\.svg: past the limit of {limit}"):
        read(tmp_path, content)
