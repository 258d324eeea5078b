"""What a drawing's paper would look like bare, whatever its colour, ruling, lighting or surroundings."""

import cv2
import numpy as np

from streamshape.arrays import Array, Image, Mask
from streamshape.errors import InputError
from streamshape.geometry.morphology import (
    border_of,
    convex_hull,
    grown,
    longer_side,
    pieces,
    shrunk,
    without_holes,
)

# Contrasts are in grey levels, and lengths in pixels of a picture some 400 to 900 wide.
LEAST_CONTRAST = 14.0  # between ink and paper; JPEG ringing stays below it
LEAST_SHARPNESS = 2.5  # of an edge, as a difference of Gaussians; softer ones are lighting or shadow
NOISE_MARGIN = 5.0  # on grainy paper, both of those rise to this many times their usual value
COARSEST_GRAIN = 2.0  # as sharpness; more than this is a texture, not paper
PAPER_TINT = 0.06  # how far paper's chromaticity wanders under uneven light
LEAST_BARE_BORDER = 0.5  # share of the border that is paper in a drawing, and seldom one surface in a photo
LINE_WINDOW = 11  # a median this wide removes pen lines and ruling
LEAST_RULES = 5  # lines that run off the page before it counts as ruled
RULE_RUN = 25  # a rule keeps to one row or column for this long, so the page may tilt by about 8 degrees
PEN_OVER_RULE = 1.6  # a mark this much stronger than the ruling is spared when the ruling is erased
BUSIEST_MARGIN = 0.1  # share of the margin that may be inked, unless the paper is perfectly even
PALE, WHITE = 175, 240
_NO_PAPER = "it has no plain paper round it; if it is a photo, give a --box round the object, or a mask"


def contrast_with_paper(picture: Image) -> Array:
    """Each pixel's difference from bare paper, in units of the least that counts as ink."""
    rim = border_of(picture).astype(np.float32)
    if max(picture.shape[:2]) < 10 * LINE_WINDOW:  # an icon, too small to have any structure in its paper
        return _difference(picture.astype(np.float32), np.median(rim, axis=0)) / LEAST_CONTRAST
    if chequers := _chequer_greys(rim):
        greys = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY).clip(*chequers)
        return _difference(picture, cv2.cvtColor(greys, cv2.COLOR_GRAY2BGR)) / np.float32(LEAST_CONTRAST)
    unlined = cv2.medianBlur(picture, LINE_WINDOW)
    page = _page(picture, unlined)
    colours = _without_ruling(picture, unlined, page).astype(np.float32)
    if not page.all():
        colours = np.where(page[..., None], colours, _spread(unlined.astype(np.float32), page))
    labels = _smooth_regions(colours)
    paper = _paper_at_border(colours, labels)
    if border_of(paper).mean() < LEAST_BARE_BORDER:
        # A tight crop has the object on most of its border, but not in its corners.
        corners = colours[[0, 0, -1, -1], [0, -1, 0, -1]]
        if (corners.min(1) > WHITE).sum() < 2:
            raise InputError(_NO_PAPER)
        return _difference(colours, corners.max(0)) / LEAST_CONTRAST
    tinted = _tinted_like(colours, paper)
    paper = paper & tinted if (paper & tinted).any() else paper
    contrast = _difference(colours, _spread(colours, paper))
    floor = max(LEAST_CONTRAST, NOISE_MARGIN * float(np.median(contrast[paper][::16])))
    usual = _difference(colours, np.median(colours[paper][::16], axis=0))
    margin = _margin(page, 0.03 * max(page.shape))
    if np.mean(contrast[margin] > floor) > BUSIEST_MARGIN and np.percentile(usual[paper][::16], 90) > 2:
        raise InputError(_NO_PAPER)
    # Paper also shows inside the drawing, where a shadow may fall that can't be guessed from outside.
    plain = np.minimum(contrast, usual) < floor
    enclosed = np.bincount(labels.ravel(), plain.ravel()) > 0.4 * np.bincount(labels.ravel())
    enclosed[0] = False
    paper |= enclosed[labels] & tinted
    return _difference(colours, _spread(colours, paper)) / floor


def is_chequered(picture: Image) -> bool:
    return _chequer_greys(border_of(picture).astype(np.float32)) is not None


def is_stationery(picture: Image) -> bool:
    """Whether it shows a sheet on a table, or ruled paper."""
    unlined = cv2.medianBlur(picture, LINE_WINDOW)
    page = _page(picture, unlined)
    return not page.all() or _without_ruling(picture, unlined, page) is not picture


def _margin(page: Mask, width: float) -> Mask:
    return page & ~shrunk(np.pad(page, 1), width)[1:-1, 1:-1]


def _difference(a: Array, b: Array) -> Array:
    apart = cv2.absdiff(a, b) if a.shape == b.shape else np.abs(a - b)
    return np.maximum(np.maximum(apart[..., 0], apart[..., 1]), apart[..., 2])


def _smooth_regions(colours: Array) -> Array:
    """Labels of the regions that sharp edges part. The edges are 0."""
    sharpness = _difference(cv2.GaussianBlur(colours, (0, 0), 1), cv2.GaussianBlur(colours, (0, 0), 2.5))
    grain = min(float(np.percentile(sharpness[::4, ::4], 30)), COARSEST_GRAIN)
    sharp = sharpness > max(LEAST_SHARPNESS, NOISE_MARGIN * grain)
    return pieces(~grown(sharp, 1.5), connectivity=4)[0]


def _page(picture: Image, unlined: Image) -> Mask:
    """The sheet, where it lies on a table or in a frame; otherwise the whole picture."""
    labels = _smooth_regions(unlined.astype(np.float32))
    grey = cv2.cvtColor(unlined, cv2.COLOR_BGR2GRAY)
    everything = np.ones(grey.shape, bool)
    large = np.flatnonzero(np.bincount(labels.ravel())[1:] > 0.15 * labels.size) + 1
    if not len(large):
        return everything
    region = labels == max(large, key=lambda label: grey[labels == label].mean())
    sheet = convex_hull(region)
    around = ~grown(sheet, 1)
    if sheet.mean() < 0.3 or not around.any() or without_holes(region).sum() < 0.9 * sheet.sum():
        return everything
    contour = cv2.findContours(sheet.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0]
    is_angular = (
        cv2.contourArea(cv2.approxPolyDP(contour, 0.03 * longer_side(sheet), True)) > 0.95 * sheet.sum()
    )
    # A pale, boxy object on a dark ground is no sheet; but that ground is perfectly even, as no table is.
    is_surface = around.mean() < 0.12 or border_of(sheet).any() or border_of(grey).std() > 1.5
    is_darker_around = np.percentile(grey[around], 10) < np.median(grey[region]) - 2 * LEAST_CONTRAST
    inside = shrunk(sheet, 4)
    marks = inside & (~region | (_difference(picture, unlined) > 2 * LEAST_CONTRAST))
    is_drawn_on = longer_side(marks) > 0.15 * longer_side(sheet)
    return inside if is_angular and is_surface and is_darker_around and is_drawn_on else everything


def _without_ruling(picture: Image, unlined: Image, page: Mask) -> Image:
    """The picture without the thin, straight lines that run off the page, if there are several."""
    strength = _difference(picture, unlined)
    thin = (strength > 0.7 * LEAST_CONTRAST) & page
    rim = _margin(page, 3)
    families = []
    for along, across in ((1, RULE_RUN), (3, 1)), ((RULE_RUN, 1), (1, 3)):
        runs = cv2.morphologyEx(
            cv2.dilate(thin.view(np.uint8), np.ones(across)), cv2.MORPH_OPEN, np.ones(along)
        )
        labels, stats = pieces(runs)
        rules = np.unique(labels[rim & (labels > 0)])
        families.append((labels, rules[stats[rules, 2:4].max(1) > 2 * RULE_RUN]))
    if max(len(rules) for _, rules in families) < LEAST_RULES:
        return picture
    filled = grown(_difference(unlined, np.median(unlined[rim], axis=0)) > 4 * LEAST_CONTRAST, 4) & page
    limit = np.zeros(strength.shape, np.float32)
    for labels, rules in families:
        if len(rules):
            owners, strengths = labels[thin], strength[thin]
            ruling = np.median([np.percentile(strengths[owners == rule], 70) for rule in rules])
            # A rule goes on behind a filled shape, and shows again in its holes.
            linked, _ = pieces((labels > 0) | filled)
            ruled = (labels > 0) & np.isin(linked, linked[np.isin(labels, rules)])
            limit[ruled] = np.maximum(limit[ruled], PEN_OVER_RULE * ruling)
    return np.where((strength < cv2.dilate(limit, np.ones((3, 3))))[..., None], unlined, picture)


def _paper_at_border(colours: Array, labels: Array) -> Mask:
    """The regions of the border's commonest colour. An object that touches the border parts them."""
    owners, rim = border_of(labels), border_of(colours)
    regions = np.unique(owners[owners > 0])
    if not len(regions):
        return labels < 0
    means = np.array([rim[owners == region].mean(0) for region in regions])
    alike = _difference(means[:, None], means[None]) < 2 * LEAST_CONTRAST
    # A tight crop can leave more object than paper on the border, so white gets the benefit of the doubt.
    votes = alike @ np.bincount(owners)[regions] * np.where(means.min(1) > WHITE, 4, 1)
    return np.isin(labels, regions[alike[votes.argmax()]])


def _chequer_greys(rim: Array) -> tuple[int, int] | None:
    """The two greys of the chequerboard that stands for transparency in saved clip art, if there is one."""
    dark, light = np.percentile(rim, (20, 80)).astype(int).tolist()
    is_dark, is_light = (np.abs(rim - grey).max(1) < LEAST_CONTRAST / 2 for grey in (dark, light))
    is_even = (is_dark | is_light).mean() > 0.8 and light - dark > LEAST_CONTRAST / 2
    # Uneven light gives two greys as well, but passes through those between them.
    is_even &= (np.abs(rim.mean(1) - (dark + light) / 2) < (light - dark) / 4).mean() < 0.15
    return (dark, light) if is_even and dark > PALE and np.diff(is_dark).sum() > 30 else None


def _tinted_like(colours: Array, paper: Mask) -> Mask:
    lifted = cv2.blur(colours, (3, 3)) + 40  # so that noise on a blackboard has no tint
    tints = lifted / cv2.transform(lifted, np.ones((3, 3)))
    return _difference(tints, np.median(tints[paper][::16], axis=0)) < PAPER_TINT


def _spread(colours: Array, known: Mask) -> Array:
    """The colours of the known pixels, carried smoothly over the rest."""

    def filled(weighted: Array) -> Array:
        height, width = weighted.shape[:2]
        if max(height, width) == 1:
            return weighted / max(weighted[0, 0, 3], 1e-12)
        guess = cv2.pyrUp(filled(cv2.pyrDown(weighted)), dstsize=(width, height))
        # Even a sliver of known pixels outweighs a guess from further off.
        gain = 1 / np.maximum(weighted[..., 3:], 0.2)
        return weighted * gain + (1 - weighted[..., 3:] * gain) * guess

    weight = known.astype(np.float32)[..., None]
    size_wh = known.shape[1], known.shape[0]
    half = filled(cv2.pyrDown(np.dstack([colours * weight, weight])))
    return cv2.pyrUp(np.ascontiguousarray(half[..., :3]), dstsize=size_wh)
