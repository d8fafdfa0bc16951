"""mmengine's Runner, with safe checkpoints, CPU ranks and a record of each result."""

import copy
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any

import mmengine.runner
from mmengine.config import Config
from mmengine.dist import is_distributed, master_only
from mmengine.hooks import Hook
from torch import nn

from mv3dmae.datasets import SamplePoints, ShapeDataset
from mv3dmae.errors import InputError, TrainingError
from mv3dmae.models import BaseTask, Embedder
from mv3dmae.models.precision import resolve_precision

from .bundle import ModelBundle
from .checkpoint import find_checkpoint, read_checkpoint, to_plain, write_checkpoint
from .config import evaluation_dataset
from .data import ShapeLoader
from .environment import current_device, init_distributed, reuse_freed_memory, versions
from .gpu_support import require_usable_gpu
from .loading import (
    check_same_model,
    check_stages_match,
    load_whole,
    read_earlier_stage,
    start_from,
)
from .optim import QueuedOptimWrapper
from .prepare import check_held_out_photos, prepare_config, reads_test_file
from .records import write_result
from .resume import resume_run, resume_source, sole_use, training_state
from .wrapping import compile_step, distribute, recompute_activations, unwrap

_started: Counter[str] = Counter()


class Runner(mmengine.runner.Runner):
    """Trains and tests a config. Build it with `Runner.from_cfg`.

    Attributes:
        test_split_seen: Whether a test split chose these weights, here or in an earlier stage.
        tested: The checkpoint under test, for the result file.
    """

    optim_wrapper: Any
    param_schedulers: Any
    test_split_seen = False
    tested: dict[str, Any] | None = None

    @classmethod
    def from_cfg(cls, cfg: Any) -> "Runner":
        """Check and complete a config, then build its runner."""
        runner = super().from_cfg(prepare_config(cfg if isinstance(cfg, Config) else Config(cfg)))
        assert isinstance(runner, Runner)
        runner.test_split_seen = runner.cfg.get("select_on_test", False)
        return runner

    @property
    def task(self) -> BaseTask:
        """The model without its distributed wrapper."""
        return unwrap(self.model)

    @cached_property
    def accumulate(self) -> int:
        """Batches in each optimiser step."""
        return self.cfg.optim_wrapper.get("accumulative_counts", 1)

    @property
    def steps_per_epoch(self) -> int:
        return len(self.train_dataloader) // self.accumulate

    @property
    def dataset_meta(self) -> dict[str, Any]:
        """Class names and up axis of the training data."""
        return self.train_dataloader.dataset.metainfo

    def setup_env(self, env_cfg: dict[str, Any]) -> None:
        require_usable_gpu()
        if self.distributed and not is_distributed():
            init_distributed(self.launcher, **env_cfg.get("dist_cfg", {}))
        if current_device().type == "cpu":
            reuse_freed_memory()
        super().setup_env(env_cfg)
        # mmengine finds loggers and visualizers by this stamp, so no two runners may share one.
        stamp = self._timestamp
        self._timestamp += f"_{_started[stamp]}" if _started[stamp] else ""
        _started[stamp] += 1

    def wrap_model(self, model_wrapper_cfg: Any, model: Any) -> nn.Module:
        device = current_device()
        model.precision = resolve_precision(self.cfg.get("precision", "auto"), device)
        self.logger.info(f"{self.world_size} x {device.type}, {model.precision}, seed {self.seed}")
        recompute_activations(model, self.cfg.get("activation_checkpointing"))
        model = model.to(device)
        trains_on_ranks = self.distributed and self.cfg.get("train_cfg")
        return distribute(model, self.cfg, device) if trains_on_ranks else model

    def register_hook(self, hook: Any, priority: Any = None) -> None:
        super().register_hook(hook, priority)
        for known in self.hooks:
            if {"before_save_checkpoint", "after_load_checkpoint"} & {
                name for owner in type(known).__mro__ if owner is not Hook for name in vars(owner)
            }:
                raise InputError(
                    f"{type(known).__name__} keeps state that this checkpoint format does not hold."
                )

    def register_default_hooks(self, hooks: dict[str, Any] | None = None) -> None:
        # `TrainLoop` tells its batches the epoch itself.
        photos = {"teacher_photos": {"type": "TeacherPhotoHook"}}
        super().register_default_hooks({**photos, **(hooks or {}), "sampler_seed": None})

    def scale_lr(self, optim_wrapper: Any, auto_scale_lr: dict[str, Any] | None = None) -> None:
        """Scale by the samples in an optimiser step; mmengine leaves out accumulation."""
        if not auto_scale_lr:
            return
        samples = self.train_loop.batches.batch_size * self.world_size * self.accumulate
        intended = auto_scale_lr["base_batch_size"]
        if auto_scale_lr.get("enable"):
            ratio = samples / intended
            self.logger.info(f"{samples} samples a step: learning rates are scaled by {ratio:g}.")
            for group in optim_wrapper.param_groups:
                group["lr"] *= ratio
        elif samples != intended:
            self.logger.warning(
                f"A step takes {samples} samples, and this config's rates are for {intended}. Make "
                f"train_dataloader.batch_size x {self.world_size} ranks x "
                f"optim_wrapper.accumulative_counts {intended}, or pass --auto-scale-lr."
            )

    def train(self) -> nn.Module:
        """Train, from `resume` if there is one, else from `load_from` and the 2D weights."""
        if self._train_loop is None:
            raise InputError("This config has nothing to train: it has no train_cfg.")
        if self.task.precision == "int8":
            raise InputError("int8 is for inference; train with precision auto, bf16 or fp32.")
        with sole_use(Path(self.work_dir)):
            return self._train(self.cfg.get("resume", False))

    def _train(self, resume: bool | str) -> nn.Module:
        source = resume_source(Path(self.work_dir), resume)
        loop = self.train_loop
        self.test_split_seen |= reads_test_file(self.cfg.train_dataloader.dataset)
        if self.val_loop and "head" in self.cfg.model:
            self._check_classes(self.dataset_meta["classes"], self.val_dataloader, "training data")
        wrapper = copy.deepcopy(self.optim_wrapper)
        if wrapper.get("type", "OptimWrapper") == "OptimWrapper":
            wrapper["type"] = QueuedOptimWrapper
        self.optim_wrapper = self.build_optim_wrapper(wrapper)
        compile_step(self.task, self.cfg.get("compile", "auto"))
        self.scale_lr(self.optim_wrapper, self.auto_scale_lr)
        if self.param_schedulers is not None:
            self.param_schedulers = self.build_param_scheduler(self.param_schedulers)
        self.call_hook("before_run")
        if not (source and resume_run(self, source)):
            self._start_weights()
        self.optim_wrapper.initialize_count_status(self.model, loop.iter, loop.max_iters)
        model = loop.run()
        self.call_hook("after_run")
        return model

    def _start_weights(self) -> None:
        if self._load_from is None:
            if "shape_encoder" in self.task.new_layers:
                self.logger.warning("No load_from: the frozen shape encoder has random weights.")
            self.task.init_weights()
            return
        path, checkpoint = read_earlier_stage(self._load_from)
        if self.cfg.get("resume") and "training" in checkpoint and Path(self._load_from).is_file():
            self.logger.warning(f"Taking only weights. To continue that run, use --resume {path}.")
        if not self.cfg.get("allow_model_changes"):
            check_stages_match(self.task, self.cfg.model, checkpoint, path)
        start_from(self.task, checkpoint, path, self.dataset_meta["classes"])
        self.test_split_seen |= checkpoint["meta"].get("test_split_seen", False)

    def test(self) -> dict[str, float]:
        """Score `load_from`, or an `Embedder`'s 2D weights, and write `result_test.json`."""
        if self._test_loop is None:
            raise InputError("This config has nothing to test: it has no test_cfg.")
        self.load_for_test()
        self.call_hook("before_run")
        metrics = self.test_loop.run()
        write_result(self, "test", metrics)
        self.call_hook("after_run")
        return metrics

    def load_for_test(self) -> None:
        """Load every weight from `load_from`; an `Embedder` can do with its 2D weights."""
        frozen = type(self.task) is Embedder and bool(self.task.pretrained)
        if self._load_from is not None:
            try:
                path = find_checkpoint(self._load_from)
            except InputError as error:
                hint = " Name a checkpoint, or 'none' for the 2D weights." * frozen
                raise InputError(f"{error}{hint}") from error
            checkpoint = read_checkpoint(path)
            if "head" in self.cfg.model and "head" in checkpoint["config"].get("model", ()):
                self._check_classes(checkpoint["classes"], self.test_dataloader, path)
            if not self.cfg.get("allow_model_changes"):
                check_same_model(self.task, self.cfg.model, checkpoint, path)
            load_whole(self.task, checkpoint, path)
            check_held_out_photos(checkpoint["config"]["model"].get("teacher"), self.cfg)
            self.test_split_seen |= checkpoint["meta"].get("test_split_seen", False)
            self.tested = {"path": str(path), **checkpoint["meta"]}
            self.logger.info(f"Testing {path} (epoch {checkpoint['meta'].get('epoch')}).")
        elif frozen:
            self.task.init_weights()
            self.logger.info(f"No checkpoint: testing the 2D weights of {self.task.pretrained}.")
        else:
            raise InputError(f"Testing a {type(self.task).__name__} needs a checkpoint.")
        self.task.eval()

    def check_point_count(self, loader: ShapeLoader) -> None:
        """Refuse a data set whose clouds are sparser than its pipeline asks for."""
        dataset = loader.dataset.dataset
        if not isinstance(dataset, ShapeDataset) or not (
            steps := dataset.pipeline.find(SamplePoints)
        ):
            return
        step, found = steps[0], dataset.points_per_shape
        if not found or found >= step.num_points:
            return
        cause = f"The clouds in {dataset.root} have {found} points, not {step.num_points}."
        if not (step.repeat or self.cfg.get("allow_fewer_points")):
            raise InputError(
                f"{cause} Density changes the result. Use a denser copy, or train and test with "
                "--cfg-options allow_fewer_points=True."
            )
        self.logger.warning(cause)

    def _check_classes(self, classes: list[str], loader: Any, source: object) -> None:
        theirs = loader.dataset.metainfo["classes"]
        if classes != theirs:
            raise InputError(
                f"The {len(classes)} classes of {source} are not the {len(theirs)} being scored."
            )

    @master_only
    def save(self, path: Path, step: int, *, metrics: dict[str, float] | None = None) -> None:
        """Save after `step` optimiser steps: with validation `metrics`, or else ready to resume."""
        data = self.train_dataloader.dataset.dataset
        tested = evaluation_dataset(self.cfg)
        pipeline = data.inference_pipeline(
            self.task.input_spec, tested and tested.get("pipeline", [])
        )
        meta = {
            "iter": step,
            "epoch": step // self.steps_per_epoch,
            "seed": self.seed,
            "precision": self.task.precision,
            "trained_on": self.cfg.train_dataloader.dataset.split,
            "test_split_seen": self.test_split_seen,
            "part_names": self.dataset_meta.get("part_names"),
            "metrics": metrics or {},
            "versions": versions(),
        }
        config, classes = to_plain(self.cfg.to_dict()), self.dataset_meta["classes"]
        content = ModelBundle(self.task, config, pipeline, classes, meta).to_checkpoint()
        if broken := [
            k for k, value in content["state_dict"].items() if not value.isfinite().all()
        ]:
            raise TrainingError(
                f"{broken[0]} is not finite after step {step}. Stopped without saving; earlier "
                "checkpoints are intact."
            )
        if metrics is None:
            content["training"] = training_state(self)
        write_checkpoint(path, content)
        self.logger.info(f"Saved {path.name}")

    @master_only
    def dump_config(self) -> None:
        # Beside the log: in the work directory it could replace the user's own file.
        self.cfg.dump(Path(self.log_dir) / "config.py")

    def _log_env(self, env_cfg: dict[str, Any]) -> None:
        self.logger.info(", ".join(f"{name} {version}" for name, version in versions().items()))
        self.logger.info(f"Logs and the full config are in {self.log_dir}")

    def get_hooks_info(self) -> str:
        return ", ".join(type(hook).__name__ for hook in self.hooks)
