"""The vocabulary of textures: clusters of Gabor responses over the clutter photos."""

import numpy as np
from scipy.cluster import vq

from streamshape.arrays import Array, Image
from streamshape.model.types import GABOR_FILTERS, TEXTONS
from streamshape.vision.features.texture import gabor_responses


def cluster_textons(photos: list[Image], random: np.random.Generator) -> Array:
    samples = np.concatenate([gabor_responses(photo[:160, 120:280])[::3, ::3] for photo in photos]).reshape(
        -1, GABOR_FILTERS
    )
    starts = samples[random.choice(len(samples), TEXTONS, replace=False)]
    return vq.kmeans(samples, starts)[0].astype(np.float32)
