"""Dense SIFT as VLFeat's vl_phow computes it."""

import cv2
import numpy as np
from numba import njit


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _orient(dx, dy, out):
    for y in range(dx.shape[0]):
        for x in range(dx.shape[1]):
            gx, gy = dx[y, x], dy[y, x]
            square = gx * gx + gy * gy
            if square < 1e-8:
                continue
            up = abs(gy) + 1.19e-7
            r = (gx - up) / (gx + up) if gx >= 0 else (gx + up) / (up - gx)
            angle = (1 if gx >= 0 else 3) + (0.1821 * r * r - 0.9675) * r * 4 / np.pi
            turn = (8 - angle if gy < 0 else angle) + 8
            low = int(turn)
            out[y, x, low % 8] = (1 - turn + low) * square**0.5
            out[y, x, (low + 1) % 8] = (turn - low) * square**0.5


def dense_sift(planes, bin_sizes, step):
    centres, values = [], []
    height, width = planes[0].shape
    for size in bin_sizes:
        offset = 3 * (max(bin_sizes) - size) // 2
        taps = np.arange(1 - size, size)
        triangle = (1 - abs(taps) / size).astype(np.float32)
        window = np.exp(-0.5 * ((taps / size - np.arange(-1.5, 2)[:, None]) / 1.5) ** 2).mean(1)
        weights = np.outer(window, window).repeat(8).astype(np.float32)
        found = []
        for plane in planes:
            kernel = (2 * int(np.ceil(4 * size / 6)) + 1,) * 2
            dy, dx = np.gradient(
                cv2.GaussianBlur(plane, kernel, size / 6, borderType=cv2.BORDER_REPLICATE)
            )
            bins = np.zeros((height, width, 8), np.float32)
            _orient(dx, dy, bins)
            bins = cv2.sepFilter2D(bins, -1, triangle, triangle, borderType=cv2.BORDER_REPLICATE)
            view = np.lib.stride_tricks.sliding_window_view(bins, (3 * size + 1,) * 2, (0, 1))
            view = view[offset::step, offset::step, :, ::size, ::size].transpose(0, 1, 3, 4, 2)
            found.append(view.reshape(-1, 128) * weights)
        d = np.stack(found)
        d[:, d.sum(2).mean(0) / (3 * size + 1) ** 2 < 0.005] = 0
        d /= np.sqrt(np.einsum("cnd,cnd->cn", d, d))[..., None] + 1.19e-7
        np.minimum(d, 0.2, out=d)
        d /= np.sqrt(np.einsum("cnd,cnd->cn", d, d))[..., None] + 1.19e-7
        values.append(d)
        centres.append(
            np.indices(view.shape[:2])[::-1].reshape(2, -1).T * step + offset + 1.5 * size
        )
    return np.concatenate(centres), np.concatenate(values, axis=1)
