"""Every setting, with its type, default and meaning."""

from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)

from casecast.errors import CasecastError

Features = Annotated[
    str,
    StringConstraints(pattern=r"^(None|Raw|Full|(Clust|Both|Guided)[1-9][0-9]*)$"),
    BeforeValidator(lambda name: "None" if name is None else name),
]
Names = Annotated[list[str], BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]
Status = dict[str, list[str]]
"""For each column, the values that mean "running", in lower case. A blank is ""."""


def _read_running(given: Any) -> Any:
    """Take {"active": True}, and the same as a flag gives it: ["active=true"]."""
    words = [given] if isinstance(given, str) else given
    if words in (["all"], ["none"]):
        return words[0]
    if isinstance(words, list) and all("=" in str(word) for word in words):
        pairs = [str(word).split("=", 1) for word in words]
        given = {name: [v for other, v in pairs if other == name] for name, _ in pairs}
    if given is None:
        return None
    if not isinstance(given, dict) or not given:
        raise ValueError("give all, none, or a column and its value, such as active=true")
    listed = {k: v if isinstance(v, list | tuple | set) else [v] for k, v in given.items()}
    return {
        name: ["" if value is None else str(value).strip().lower() for value in values]
        for name, values in listed.items()
    }


Running = Annotated[
    Literal["all", "none"] | Status | None,
    BeforeValidator(_read_running, json_schema_input_type=str | list[str] | dict[str, Any]),
]
Cell = Literal["gru", "lstm"]
Device = Literal["auto", "cpu", "gpu"]
Reader = Literal["builtin", "pm4py"]
Clusterer = Literal["builtin", "pyclustering"]

ATTRIBUTE_THRESHOLD = 0.04


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class Reading(Settings):
    """How to read a log. What is left out is worked out from the file."""

    case: str | list[str] | None = None
    """The column of case ids. Several are joined by "+"."""
    activity: str | list[str] | None = None
    """The column of activities. Several are joined by "+"."""
    time: str | list[str] | None = None
    """The column of times, or those of the date and the time of day."""
    time_format: str | None = None
    """How times are spelled, in strftime codes such as %d/%m/%Y %H:%M, or excel for day numbers."""
    sorting: str | None = None
    """A column that orders the events of a case that share a time."""
    milestones: Names | None = None
    """In a table with a row for each case, the date columns. Each filled one becomes an event."""
    timezone: str | None = None
    """The zone of times that have no offset, such as Europe/Amsterdam."""
    encoding: str | None = None
    """The text encoding of a CSV file, such as cp1252."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of numbers, where values such as 1,234 leave it open."""


class Selection(Settings):
    """Which attributes a model may use."""

    attributes: Names | None = None
    """Event attributes to use as given, in place of the selection."""
    exclude: Names = []
    """Attributes to leave out."""
    case_attributes: Literal["auto"] | Names = []
    """Attributes that are known when a case starts, or auto for all that show no leak."""


class Completion(Settings):
    """Which cases are running. It is inferred when both are left out."""

    end_activities: Names | None = None
    """A case is running until one of these is complete, and again once it is reopened."""
    running: Running = None
    """A column and its value on a running case's latest row, such as active=true; all; or none."""


class Predicting(Reading):
    """What `casecast predict` takes."""

    running: Running = None
    """Which cases of this export are running, if not by the model's own rule."""


class LogOptions(Reading, Selection, Completion):
    """All that can be said about a log, apart from where it is."""

    outcomes: Annotated[Names, AfterValidator(lambda names: list(dict.fromkeys(names)))] = []
    """Activities for which to forecast whether they still occur."""


class Log(LogOptions):
    name: str
    """The log's name in the results."""
    path: str | list[str] | None = None
    """The log's file, or several that make one log; a relative path starts in `log_folder`."""
    url: str | None = None
    """Where to download the log when `path` does not exist."""
    md5: str | None = None
    """The checksum of the download."""


class Training(Settings):
    """Hyperparameters that override the recipe's."""

    cell: Cell | None = None
    """The recurrent cell."""
    layers: int | None = Field(None, ge=1, le=8)
    """The number of recurrent layers."""
    hidden: int | None = Field(None, ge=1, le=4096)
    """The number of units in each recurrent layer."""
    epochs: int | None = Field(None, ge=1)
    """The number of passes over the training prefixes."""
    batch_size: int | None = Field(None, ge=1)
    """About how many prefixes each update learns from."""
    learning_rate: float | None = Field(None, gt=0)
    """Adam's step size, or its peak under a schedule."""
    weight_decay: float | None = Field(None, ge=0)
    """AdamW's decoupled weight decay."""
    dropout: float | None = Field(None, ge=0, lt=1)
    """The share of the network's state that is hidden from its output layers in training."""
    attribute_dropout: float | None = Field(None, ge=0, lt=1)
    """The share of attribute values that are hidden in training."""
    validations: int | None = Field(None, ge=1)
    """How many times training is validated; the best state is kept."""


class Splitting(Settings):
    """Which prefixes are learned from and which are scored."""

    protocol: Literal["complete", "paper", "table6"] = "complete"
    """Which cases and prefixes count."""
    split: Literal["folds", "temporal"] = "folds"
    """Random folds of cases, or training on the past and testing on later cases."""
    folds: int = Field(3, ge=1)
    """The number of test folds."""
    seed: int = Field(0, ge=0)
    """The source of every random choice."""


class Learning(Settings):
    """How a network is trained."""

    recipe: Literal["tuned", "paper"] = "tuned"
    """The set of hyperparameters."""
    training: Training = Training()
    """Overrides of the recipe."""
    seed: int = Field(0, ge=0)
    """The source of every random choice."""
    device: Device = "auto"
    """Where to train; auto takes a GPU when there is one."""


class Fitting(LogOptions, Learning):
    """What `casecast fit` and `casecast backtest` take."""

    learner: str = "blend"
    """What learns from the log: blend, one of its members network, boosting and rule, or ngram."""
    features: Features = "Full"
    """The network's feature set: None, Raw, Full, ClustN, BothN or GuidedN, for any N."""


class Study(Splitting, Learning):
    logs: list[Log] = Field(min_length=1)
    """The event logs."""
    log_folder: str = "."
    """The folder in which relative paths of logs start."""
    only: list[str] | None = Field(None, min_length=1)
    """The names of the logs to run; all by default."""
    features: list[Features] = Field(
        ["None", "Clust20", "Raw", "Both20", "Guided20", "Full"], min_length=1
    )
    """The feature sets to compare: None, Raw, Full, ClustN, BothN or GuidedN, for any N."""
    baselines: list[str] = ["ngram"]
    """Other learners to score on the same prefixes, such as ngram, boosting and rule."""
    attribute_threshold: float = Field(ATTRIBUTE_THRESHOLD, ge=0, le=1)
    """The paper's feature sets use an attribute whose commonest value exceeds this share."""
    results: str = Field("results", min_length=1)
    """The folder for results."""
    reader: Reader = "builtin"
    """The engine that reads XES."""
    clusterer: Clusterer = "builtin"
    """The engine that runs X-means."""


def parse[S: Settings](kind: type[S], values: dict[str, Any]) -> S:
    """Check what a user typed, and name each wrong setting."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        unknown = f"no such setting for this call, which takes {', '.join(kind.model_fields)}"
        faults = (
            f"`{'.'.join(map(str, fault['loc']))}`: "
            + (
                unknown
                if (fault["type"], len(fault["loc"])) == ("extra_forbidden", 1)
                else fault["msg"]
            )
            for fault in error.errors()
        )
        raise CasecastError("Wrong setting " + "; ".join(faults)) from None
