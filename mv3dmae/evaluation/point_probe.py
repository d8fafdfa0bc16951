"""A classifier with one hidden layer, on frozen features of points."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

HIDDEN, DROPOUT, LABEL_SMOOTHING = 256, 0.3, 0.02
BATCH, RATE, WEIGHT_DECAY = 256, 5e-3, 0.3
# A point is drawn about this often, within the limits on the steps.
EPOCHS, MIN_STEPS, MAX_STEPS = 3, 600, 4000
# The views' many numbers start with less say each than the few of the geometry.
VIEW_GAIN = 0.15
# The shares of the points in a step that lose one of the two, so that each learns to stand alone.
WITHOUT_VIEWS, WITHOUT_GEOMETRY = 0.2, 0.25
# A label is drawn in proportion to this power of its frequency, so that rare ones are learnt.
FREQUENCY_POWER = 0.8
SAMPLE_ROWS = 20_000
NEVER = -100.0


def fit_point_probe(
    features: Tensor, labels: Tensor, rows: Tensor, num_labels: int, view_dims: int
) -> tuple[nn.Linear, nn.Linear]:
    """Fit the `rows` (n,) of features (N, F) and labels (N,), the same way on every call.

    Returns:
        Two layers with a GELU between them, which take features as they are. They never give a
        label that they have not seen.
    """
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(0)
        sample = features[rows[torch.randperm(len(rows))[:SAMPLE_ROWS]]].float()
        mean, spread = _statistics(sample, view_dims)
        counts = torch.bincount(labels[rows], minlength=num_labels)
        steps = min(max(EPOCHS * len(rows) // BATCH, MIN_STEPS), MAX_STEPS)
        chances = counts[labels[rows]].float() ** (FREQUENCY_POWER - 1)
        batches = rows[torch.multinomial(chances, steps * BATCH, True)].view(steps, BATCH)

        first, last = nn.Linear(len(mean), HIDDEN), nn.Linear(HIDDEN, num_labels)
        network = nn.Sequential(first, nn.GELU(), nn.Dropout(DROPOUT), last)
        optimizer = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, total_steps=steps)
        for batch in batches:
            inputs, draws = (features[batch] - mean) / spread, torch.rand(BATCH, 1)
            inputs[:, :view_dims] *= draws > WITHOUT_VIEWS
            inputs[:, view_dims:] *= draws < 1 - WITHOUT_GEOMETRY
            loss = F.cross_entropy(network(inputs), labels[batch], label_smoothing=LABEL_SMOOTHING)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
    network.requires_grad_(False)
    first.weight.div_(spread)
    first.bias.sub_(first.weight @ mean)
    last.weight[counts == 0], last.bias[counts == 0] = 0, NEVER
    return first, last


def _statistics(features: Tensor, view_dims: int) -> tuple[Tensor, Tensor]:
    spread, mean = torch.std_mean(features, dim=0, correction=0)
    of_views = spread[:view_dims]
    spread[:view_dims] = of_views.clamp_min(of_views.median()) / VIEW_GAIN
    # Such as the colours of a scan that is all one grey.
    return mean, spread.where(spread > 1e-3, 1.0)
