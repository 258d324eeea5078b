"""Max-product inference over each landmark's candidates and its absent state."""

import numpy as np

from streamshape.arrays import Array
from streamshape.vision.kernel import f32, kernel

ABSENT = -1
SWEEPS = 4
PAIR_COST_CAP = 4.0  # nats; a pair that is torn further costs no more, so one wrong landmark drags no others
ABSENT_PAIR_COST = 0.5  # nats; about what an ordinary pair costs, so that absence is no bargain


def most_likely(merits: Array, shifts: Array, absent: float, pairs: Array, stiffness: Array) -> Array:
    """Each landmark's candidate in the most likely registration, or ABSENT.

    `merits` (landmarks, candidates) and `absent` are log potentials, and `shifts` (landmarks, candidates, 2)
    are the candidates' offsets from where the shape expects them. A pair costs half its `stiffness`
    (pairs, 2) times the squared difference of its shifts, in x and in y. Exact where the pairs form a tree.
    """
    return _max_product(merits, shifts, f32(absent), pairs, stiffness)


@kernel
def _max_product(merits: Array, shifts: Array, absent: float, pairs: Array, stiffness: Array) -> Array:
    count, candidates = merits.shape
    states = candidates + 1
    beliefs = np.empty((count, states), f32)
    for i in range(count):
        for a in range(states):
            beliefs[i, a] = merits[i, a] if a < candidates else absent
    costs = np.empty((len(pairs), states, states), f32)
    costs.fill(ABSENT_PAIR_COST)
    for p in range(len(pairs)):
        i, j = pairs[p, 0], pairs[p, 1]
        for a in range(candidates):
            for b in range(candidates):
                dx, dy = shifts[i, a, 0] - shifts[j, b, 0], shifts[i, a, 1] - shifts[j, b, 1]
                cost = f32(0.5) * (stiffness[p, 0] * dx * dx + stiffness[p, 1] * dy * dy)
                costs[p, a, b] = min(cost, f32(PAIR_COST_CAP))
    messages = np.zeros((len(pairs), 2, states), f32)  # [p, side] is what that side of the pair receives
    sent, fresh = np.empty(states, f32), np.empty(states, f32)
    for sweep in range(SWEEPS):
        # Forwards then backwards along the rings carries news the whole way round in two sweeps.
        side = 1 - sweep % 2
        for step in range(len(pairs)):
            p = step if side else len(pairs) - 1 - step
            sender, receiver = pairs[p, 1 - side], pairs[p, side]
            for a in range(states):
                sent[a] = beliefs[sender, a] - messages[p, 1 - side, a]
            for b in range(states):
                most = f32(-1e30)
                for a in range(states):
                    most = max(most, sent[a] - (costs[p, a, b] if side else costs[p, b, a]))
                fresh[b] = most
            for b in range(states):
                message = fresh[b] - fresh[candidates]
                beliefs[receiver, b] += message - messages[p, side, b]
                messages[p, side, b] = message
    chosen = np.zeros(count, np.int64)
    for i in range(count):
        for a in range(states):
            chosen[i] = a if beliefs[i, a] > beliefs[i, chosen[i]] else chosen[i]
        chosen[i] = ABSENT if chosen[i] == candidates else chosen[i]
    return chosen
