"""Where a policy comes from: a config's text, or a folder of Slurm's files."""

from pathlib import Path

import attrs

from moabsim.diagnostics import InputError, Loss, Notice, Span
from moabsim.policy.dialect import Dialect
from moabsim.policy.model import Policy
from moabsim.policy.model.queues import Queues
from moabsim.policy.read.builder import build_policy
from moabsim.policy.read.loading import dialect_for, with_lines
from moabsim.syntax.files import as_latin_1, read_text
from moabsim.syntax.includes import as_loss
from moabsim.syntax.parser import parse
from moabsim.syntax.recognition import is_slurm_conf, lack_of_settings
from moabsim.syntax.statements import Document
from moabsim.workload.model import Cluster


@attrs.frozen
class ConfigText:
    """A moab.cfg or a scenario's policy, and the `--set` lines that are read after it."""

    file: str
    text: str
    dialect: Dialect
    settings: tuple[str, ...] = ()
    shared: int | None = None  # in the second run of a comparison: how many of `settings` both runs have
    queues: Queues | None = None

    def lines_by_option(self) -> dict[str, tuple[str, ...]]:
        shared = len(self.settings) if self.shared is None else self.shared
        return {"--set": self.settings[:shared], "--set-other": self.settings[shared:]}

    def document(self) -> Document:
        return self._with_settings(self.without_settings())

    def without_settings(self) -> Document:
        return parse(
            as_latin_1(self.text),
            self.file,
            read=lambda path: as_latin_1(read_text(path)),
            maui=self.dialect.name == "maui",
        )

    def read(self) -> Policy:
        document = self.without_settings()
        policy = build_policy(self._with_settings(document), self.dialect, self.queues)
        unnamed = "this include is not read: a template supplies its name"
        warnings = [
            *self._lack_of_settings(document),
            *(Notice("include-not-read", unnamed, span) for span in document.templated_includes),
            *policy.warnings,
        ]
        return attrs.evolve(
            policy,
            warnings=tuple(as_loss(each) if each.code == "include-not-read" else each for each in warnings),
            assumptions=(*document.copies_read, *policy.assumptions),
        )

    def _lack_of_settings(self, document: Document) -> list[Notice]:
        """An empty file is sound if `--set` supplies the policy."""
        wrong_file = bool(document.statements or document.problems)
        if not (lack := lack_of_settings(document)) or (self.settings and not wrong_file):
            return []
        help = (
            "give a job log after --jobs, and a node listing after --nodes, one option for each file"
            if wrong_file
            else "name the file that holds the policy"
        )
        if is_slurm_conf(self.file, self.text):
            help = "this looks like Slurm's: name it slurm.conf, in a folder with its qos.txt"
        return [Notice("no-settings", lack, Span(self.file), Loss.STOPS, help)]

    def _with_settings(self, document: Document) -> Document:
        for option, lines in self.lines_by_option().items():
            document = with_lines(document, self.dialect, lines, option)
        return document


@attrs.frozen
class SlurmFolder:
    file: str
    settings: tuple[str, ...] = ()

    def read(self) -> Policy:
        return self.read_all()[0]

    def read_all(self) -> tuple[Policy, Cluster]:
        from moabsim.slurm.reader import read_slurm_folder

        if self.settings:
            raise InputError(
                "--set takes moab.cfg lines, so it cannot change a Slurm policy", Span(self.file)
            )
        return read_slurm_folder(self.file)


def unheeded_in(policy: Policy) -> list[Notice]:
    """Of the lines that have no effect on a simulation. A misread value does have one."""
    return [*policy.not_simulated, *(each for each in policy.warnings if each.code != "misread-value")]


def origin_at(path: str, dialect: str | None, settings: tuple[str, ...] = ()) -> ConfigText | SlurmFolder:
    """The policy in a config file, or in a folder that holds one."""
    place = Path(path)
    if place.name == "slurm.conf" and place.is_file():
        return SlurmFolder(str(place.parent), settings)
    if place.is_dir():
        names = [name for name in ("moab.cfg", "maui.cfg", "slurm.conf") if (place / name).is_file()]
        if not names:
            help = "a job log or a folder of logs goes after --jobs"
            raise InputError("this folder holds no moab.cfg, maui.cfg or slurm.conf", Span(path), help)
        return origin_at(str(place / names[0]), dialect, settings)
    return ConfigText(path, read_text(path), dialect_for(path, dialect), settings)


def with_queues(origin: ConfigText | SlurmFolder, path: str | None) -> ConfigText | SlurmFolder:
    if path is None:
        return origin
    if isinstance(origin, SlurmFolder):
        raise InputError("--queues takes Torque's queues, so it does not go with Slurm", Span(origin.file))
    from moabsim.policy.torque.reading import read_queues

    return attrs.evolve(origin, queues=read_queues(path))
