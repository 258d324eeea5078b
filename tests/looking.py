"""What a user sees of the web pages."""

import base64

import cv2
import numpy as np
from true_results import where_colour

PHONE = {
    "viewport": {"width": 390, "height": 664},
    "device_scale_factor": 3,
    "is_mobile": True,
    "has_touch": True,
}
# The text of each element that its own box, or one round it, or the side of the screen, cuts off.
CUT_OFF = """selector => [...document.querySelectorAll(selector)].filter(part => {
    const range = document.createRange();
    range.selectNodeContents(part);
    const text = range.getBoundingClientRect();
    if (!text.width) return false;
    for (let holder = part; holder !== document.body; holder = holder.parentElement) {
        const box = holder.getBoundingClientRect();
        if (text.left < box.left - 1 || text.right > box.right + 1) return true;
        if (!holder.matches("main, aside") && text.bottom > box.bottom + 2) return true;
    }
    return text.right > document.documentElement.clientWidth;
}).map(part => part.textContent)"""


def cut_off(page, selector):
    assert page.locator(selector).count()
    return page.evaluate(CUT_OFF, selector)


def decoded(data_url):
    return cv2.imdecode(np.frombuffer(base64.b64decode(data_url.split(",")[1]), np.uint8), cv2.IMREAD_COLOR)


def picture_in(within):
    return decoded(within.locator(".screen > img[src]").first.get_attribute("src"))


def pixels_of(within, colour, tolerance=30):
    return where_colour(picture_in(within), colour, tolerance).sum()
