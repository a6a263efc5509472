import os
import subprocess
import sys

import marketbayes as mb
import pytest
import rattler
from marketbayes import cli
from marketbayes.datasets import files
from marketbayes.inference import stan
from marketbayes.setup import toolchain


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A machine with no CmdStan, no data and no network."""

    def offline(*_, **__):
        raise ConnectionError("no network")

    for name in "MARKETBAYES_CACHE", "CMDSTAN", "MARKETBAYES_DATA":
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr("pooch.retrieve", offline)
    monkeypatch.setattr(rattler, "solve", offline)


def test_a_stan_fit_names_the_setup_command(bare):
    with pytest.raises(mb.SetupError, match="marketbayes setup"):
        stan.model("conversion")


def test_setup_with_no_network_says_so_and_can_be_repeated(bare, capsys):
    assert [cli.main(["setup"]), cli.main(["setup"])] == [1, 1]
    assert "Check the network" in capsys.readouterr().err
    assert not toolchain.is_installed()


def test_an_interrupted_setup_leaves_nothing_that_counts(bare, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(rattler, "solve", interrupt)
    assert cli.main(["setup"]) == 130
    assert not toolchain.is_installed()


def test_missing_data_fail_setup_unless_optional(bare, monkeypatch):
    monkeypatch.setattr(cli, "_compile_all", lambda: None)
    assert [cli.main(["setup"]), cli.main(["setup", "--data-optional"])] == [1, 0]


def test_a_missing_compiler_gets_a_plain_message(tmp_path, monkeypatch):
    monkeypatch.setattr(toolchain, "environment", lambda: {"CMDSTAN": str(toolchain.find()), "PATH": str(tmp_path)})
    monkeypatch.setattr(stan, "executable", lambda name: tmp_path / name)
    with pytest.raises(mb.SetupError, match="could not compile"):
        stan.compiled("conversion")
    assert not (tmp_path / "conversion").exists()


def test_doctor_gives_remedies(bare, capsys):
    assert cli.main(["doctor"]) == 1
    failures = [line for line in capsys.readouterr().out.splitlines() if line.startswith("FAIL")]
    assert len(failures) == 5
    assert all("marketbayes setup" in line for line in failures)


def test_doctor_passes_a_ready_machine(data_file):
    for entry in files.registry().values():
        data_file(entry["file"])
    assert cli.main(["doctor"]) == 0


def test_a_folder_that_cannot_be_written(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert cli.main(["workshop", str(tmp_path / "file" / "notebooks")]) == 1
    assert "Cannot write" in capsys.readouterr().err


@pytest.mark.parametrize("part", ["clv", "mmm", "choice"])
def test_a_part_imports_nothing_heavy_and_no_other_part(part):
    code = f"import sys, marketbayes.{part}; print(*sys.modules)"
    loaded = set(
        subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True, env=os.environ
        ).stdout.split()
    )
    others = {f"marketbayes.{name}" for name in ("clv", "mmm", "choice") if name != part}
    assert not loaded & {"matplotlib", "numba", "cmdstanpy", "polars", "scipy.special", *others}
