"""Movie Render Queue: jobs, and the executor that plays them in the editor over later ticks."""

from __future__ import annotations

import inspect

from ..engine import engine
from .assets import find_asset
from .core import EditorSubsystem
from .filming import Filming
from .levels import World
from .render_settings import MoviePipelinePrimaryConfig
from .sequences import LevelSequence
from .strict import Array, Class, Object, Property


class MoviePipelineExecutorJob(Object):
    job_name = Property("str", "")
    sequence = Property("SoftObjectPath", ())
    map = Property("SoftObjectPath", ())

    def __init__(self, outer=None, name="None"):
        super().__init__(outer, name)
        self._config = MoviePipelinePrimaryConfig(self)

    def get_configuration(self):
        return self._config


class MoviePipelineQueue(Object):
    _jobs = ()

    def allocate_new_job(self, job_type: Class = MoviePipelineExecutorJob):
        self._jobs = (*self._jobs, MoviePipelineExecutorJob.cast(job_type._type(self)))
        return self._jobs[-1]

    def get_jobs(self) -> Array[MoviePipelineExecutorJob]:
        return self._jobs

    def delete_job(self, job: MoviePipelineExecutorJob):
        self._jobs = tuple(other for other in self._jobs if other is not job)

    def delete_all_jobs(self):
        self._jobs = ()


class _Delegate:
    def __init__(self, argument_count):
        self._argument_count, self._callables = argument_count, []

    def add_callable(self, callable):
        count = len(inspect.getfullargspec(callable).args) - inspect.ismethod(callable)
        if count != self._argument_count:
            expected = f"expected {self._argument_count}, got {count}"
            raise TypeError(f"Callable has the incorrect number of arguments ({expected})")
        self._callables.append(callable)

    def add_callable_unique(self, callable):
        if callable not in self._callables:
            self.add_callable(callable)

    def remove_callable(self, callable):
        self._callables = [other for other in self._callables if other != callable]

    def clear(self):
        self._callables = []

    def _broadcast(self, *arguments):
        for function in list(self._callables):
            engine.call(function, *arguments)


class MoviePipelineExecutorBase(Object):
    on_executor_finished_delegate = Property("object")
    on_executor_errored_delegate = Property("object")
    _rendering = _cancelled = False

    def __init__(self, outer=None, name="None"):
        super().__init__(outer, name)
        self._values |= {"on_executor_finished_delegate": _Delegate(2), "on_executor_errored_delegate": _Delegate(4)}

    def is_rendering(self):
        return self._rendering

    def cancel_all_jobs(self):
        self._cancelled = True

    def execute(self, pipeline_queue: MoviePipelineQueue):
        self._rendering = True
        engine.render = self._play(pipeline_queue._jobs)

    def _play(self, jobs):
        """One step a tick. A job that cannot start ends the queue, which still reports success."""
        for number, job in enumerate(jobs, start=1):
            yield
            engine.log("LogMovieRenderPipeline", f"MoviePipelineLinearExecutorBase starting job [{number}/{len(jobs)}]")
            if problem := _problem_with(job):
                engine.log("LogMovieRenderPipeline", problem, "Error")
                break
            level = find_asset(job.map._path)
            world = engine.world if engine.world._package == level._package else level._loaded()
            engine.playing = True
            for _ in Filming(job, find_asset(job.sequence._path), world).frames():
                yield
                if self._cancelled:
                    break
            engine.playing = False
            if self._cancelled:
                break
        yield
        engine.log("LogMovieRenderPipeline", f"MoviePipelineLinearExecutorBase finished {len(jobs)} jobs.")
        engine.render, self._rendering = None, False
        self.on_executor_finished_delegate._broadcast(self, not self._cancelled)


def _problem_with(job):
    """A soft path needs the object's name after the package's."""
    if "." not in job.sequence._path or not isinstance(find_asset(job.sequence._path), LevelSequence):
        return f"Failed to load Sequence Asset from specified path, aborting movie render: {job.sequence._path}"
    if not isinstance(find_asset(job.map._path), World):
        return f"One or more jobs in the queue have an unsaved map as their target map: {job.map._path}"
    if engine.has_switch("nullrhi"):
        return "There is no rendering hardware interface: the editor was started with -nullrhi."
    return None


class MoviePipelinePIEExecutor(MoviePipelineExecutorBase):
    def set_is_rendering_offscreen(self, render_offscreen: bool):
        pass


class MoviePipelineQueueSubsystem(EditorSubsystem):
    def __init__(self, outer=None, name="None"):
        super().__init__(outer, name)
        self._queue, self._executor = MoviePipelineQueue(self), None

    def get_queue(self):
        return self._queue

    def is_rendering(self):
        return bool(self._executor and self._executor.is_rendering())

    def get_active_executor(self):
        return self._executor if self.is_rendering() else None

    def _render(self, queue, executor):
        if self.is_rendering():
            raise RuntimeError("MoviePipelineQueueSubsystem: Render already in progress.")
        self._executor = executor
        executor.execute(queue)

    if engine.is_5_6:

        def render_queue_instance_with_executor_instance(
            self, queue: MoviePipelineQueue, executor: MoviePipelineExecutorBase
        ):
            self._render(queue, executor)

    def render_queue_with_executor_instance(self, executor: MoviePipelineExecutorBase):
        self._render(self._queue, executor)

    def render_queue_with_executor(self, executor_type: Class):
        self.render_queue_with_executor_instance(executor_type._type(self))
        return self._executor
