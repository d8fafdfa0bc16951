"""A probe's classifiers as a model's head."""

import numpy as np
import torch

from mv3dmae.engine import ModelBundle
from mv3dmae.evaluation import LinearClassifier
from mv3dmae.evaluation.linear_probe import Probe

from .labelled_shapes import LabelledShapes

# A shape this much beyond all those trained on is in other units; an inch is 2.54 centimetres.
SIZE_MARGIN = 2.5


def as_classifier(
    encoder: ModelBundle, probe: Probe, classes: list[str], shapes: LabelledShapes
) -> ModelBundle:
    """Put the probe's classifiers on the encoder, less the descriptors that none of them reads."""
    kept = [shapes.sections[0], *probe.sections]
    configs = {section.name: encoder.descriptor_configs[section.name] for section in kept[1:]}
    if "size" in configs:
        configs["size"] = configs["size"] | {"limits": _size_limits(shapes, probe)}
    columns = np.concatenate([np.arange(section.start, section.end) for section in kept])
    flags = [[int(columns.searchsorted(s.stop)) for s in read] for read in probe.classifiers]
    classifiers, gains, scales, limits = zip(*probe.classifiers.values(), strict=True)
    weight, bias = map(np.concatenate, zip(*classifiers, strict=True))
    buffers = {
        "means": probe.means[:, columns],
        "scales": torch.stack(scales)[:, columns],
        "gains": torch.tensor(gains),
        "limits": torch.tensor(limits),
    }
    head, config = (
        LinearClassifier(weight[:, columns], bias),
        {"type": "FittedHead", "flags": flags},
    )
    return encoder.with_descriptors(configs).with_head(head, classes, config, buffers)


def predict_rest(probe: Probe, shapes: LabelledShapes) -> np.ndarray:
    """Label the shapes after those that the probe was fitted to, as the saved model will."""
    count = len(probe.scores)
    features, sizes = shapes.features[count:].copy(), shapes.sizes[count:]
    for section in probe.sections:
        if section.needs == "size":
            low, high = _size_limits(shapes, probe)
            features[(sizes <= low) | (sizes >= high), section.stop] = 0
    return probe.logits(features).argmax(1)


def _size_limits(shapes: LabelledShapes, probe: Probe) -> list[float]:
    sizes = shapes.sizes[: len(probe.scores)]
    return [float(sizes.min() / SIZE_MARGIN), float(sizes.max() * SIZE_MARGIN)]
