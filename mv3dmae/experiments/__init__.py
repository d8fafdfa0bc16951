"""The Python interface for experiments on configs: few-shot, retrieval, sweeps, cost and data."""

from .browsing import browse_dataset
from .cost import count_cost
from .demo import run_demo
from .few_shot import run_few_shot
from .retrieval import retrieve_by_photo
from .sweeping import sweep

__all__ = ["browse_dataset", "count_cost", "retrieve_by_photo", "run_demo", "run_few_shot", "sweep"]
