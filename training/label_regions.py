"""Model-labelled regions: Segment Anything 2 (Ravi et al. 2024), prompted with a grid of points."""

import cv2
import numpy as np
import torch
from transformers import Sam2Model

MODEL = "facebook/sam2.1-hiera-tiny"
INPUT_SIDE, GRID, POINTS_AT_ONCE = 1024, 18, 27
MEAN, DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)  # ImageNet's
LEAST_IOU, LEAST_STABILITY, DUPLICATE_IOU = 0.65, 0.85, 0.8
MOST_REGIONS = 255  # They are stored in 8 bits.


class RegionLabeller:
    def __init__(self):
        self.model = Sam2Model.from_pretrained(MODEL).eval()

    def partitions(self, rgb):
        """Return (H, W) parts, with small masks on top, and whole things; 0 is unlabelled."""
        masks = [cv2.resize(logits, rgb.shape[1::-1]) > 0 for logits in self.distinct_masks(rgb)]
        small_first = sorted(enumerate(masks, 1), key=lambda each: each[1].sum())
        parts, wholes = np.zeros((2, *rgb.shape[:2]), np.uint8)
        for labels, order in ((parts, small_first[::-1]), (wholes, small_first)):
            for number, mask in order:
                labels[mask] = number
        return parts, wholes

    def distinct_masks(self, rgb):
        """Return the logits of the sure masks, best first, less those that repeat a better one."""
        logits, quality = self.sure_masks(rgb)
        inside = (logits > 0).flatten(1).float()
        shared = inside @ inside.T
        iou = shared / (shared.diagonal() + shared.diagonal()[:, None] - shared)
        kept = []
        for i in quality.argsort(descending=True).tolist():
            if not (iou[i, kept] > DUPLICATE_IOU).any():
                kept.append(i)
        return logits[kept[:MOST_REGIONS]].numpy()

    @torch.no_grad()
    def sure_masks(self, rgb):
        image = np.float32((cv2.resize(rgb, (INPUT_SIDE, INPUT_SIDE)) - MEAN) / DEVIATION)
        embeddings = self.model.get_image_embeddings(torch.from_numpy(image).permute(2, 0, 1)[None])
        side = (torch.arange(GRID) + 0.5) * INPUT_SIDE / GRID
        found = []
        for points in torch.cartesian_prod(side, side).split(POINTS_AT_ONCE):
            answer = self.model(
                image_embeddings=embeddings,
                input_points=points[None, :, None],
                input_labels=torch.ones(1, len(points), 1, dtype=torch.int64),
                multimask_output=True,
            )
            logits, quality = answer.pred_masks[0].flatten(0, 1), answer.iou_scores[0].flatten()
            # A stable mask barely changes when its threshold moves.
            stability = (logits > 1).sum((1, 2)) / (logits > -1).sum((1, 2)).clamp(min=1)
            sure = (quality > LEAST_IOU) & (stability > LEAST_STABILITY)
            found.append((logits[sure], quality[sure]))
        return map(torch.cat, zip(*found, strict=True))
