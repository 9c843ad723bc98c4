import math

import numpy as np
import pydicom
import pytest

from cimtnet.loops.beats import find_beats, heart_rate_bpm
from cimtnet.loops.echo_tracking import WallTracker
from cimtnet.phantoms.loop import Pulse, simulate_loop
from cimtnet.phantoms.loop_writer import write_dicom
from tests.support import PIXELS, dicom, measure, plain_phantom, save, table


@pytest.mark.parametrize("frame_rate", [10, 30, 100])
@pytest.mark.parametrize("has_times", [True, False])
def test_beats_are_found_at_any_frame_rate_and_an_early_one_is_left_out(frame_rate, has_times):
    times_s, onsets_s = np.arange(round(7.3 * frame_rate)) / frame_rate, 0.35 + 0.8 * np.arange(-1, 10)
    onsets_s[5] -= 0.3
    noise = np.random.default_rng(0).normal(0, 0.003, len(times_s))
    beats = find_beats(
        6 + 0.5 * Pulse(75, onsets_s).at(times_s) + 0.02 * times_s + noise, times_s if has_times else None
    )
    assert [beat.end_diastole / frame_rate for beat in beats] == pytest.approx(
        onsets_s[1:10], abs=max(1.1 / frame_rate, 0.03)
    )
    assert [index for index, beat in enumerate(beats) if not beat.good] == [4, 5]
    assert heart_rate_bpm(beats, times_s) == pytest.approx(75, abs=2)


@pytest.mark.parametrize("frame_rate", [15, 30, 60])
def test_the_distension_does_not_depend_on_the_frame_rate(frame_rate):
    times_s, onsets_s = np.arange(20 * frame_rate) / frame_rate, 0.35 + 0.823 * np.arange(-1, 26)
    beats = find_beats(6 + 0.5 * Pulse(73, onsets_s).at(times_s), times_s)
    assert np.mean([beat.distension_mm for beat in beats]) == pytest.approx(0.5, rel=0.015)


def test_tracked_walls_that_stand_still_do_not_drift():
    phantom, tracker = plain_phantom(seed=2), WallTracker()
    shifts = [tracker.track(number, phantom.scan, phantom.tracing) for number in range(300)]
    assert shifts[-1] == pytest.approx((0, 0, 0), abs=0.02)


def test_noise_has_no_beats():
    assert find_beats(6 + np.random.default_rng(0).normal(0, 0.01, 150), np.arange(150) / 30) == []


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    loop = simulate_loop(1, frames=120, thickness_mm=0.8)
    loop.slipped[:] = (np.arange(120) >= 50) & (np.arange(120) < 54)
    write_dicom(path := tmp_path_factory.mktemp("loop") / "a.dcm", loop)
    return loop, path


def test_a_loop_is_read_at_end_diastole_on_one_piece_of_wall(loop, tmp_path):
    truth, path = loop
    (tmp_path / "m.csv").write_text(f"path,SBP,Diastolic\n{path},120,80")
    status, frames = measure(tmp_path / "m.csv", tmp_path / "out")
    (row,) = table(tmp_path / "out" / "loops.csv")
    assert (status, row["status"], len(frames)) == (0, "ok", 120)
    assert [frame["frame"] for frame in frames if frame["status"] == "refused"] == ["51", "52", "53", "54"]
    assert len({(frame["length_mm"], frame["segment_left_mm"]) for frame in frames if frame["length_mm"]}) == 1
    lumen_mm, distension_mm = float(row["lumen_mm"]), float(row["distension_mm"])
    assert distension_mm == pytest.approx(truth.distension_mm, rel=0.05)
    assert float(row["heart_rate_bpm"]) == pytest.approx(truth.pulse.heart_rate_bpm, abs=2)
    assert all(np.abs(1 + 30 * truth.pulse.onsets_s - int(k)).min() <= 1 for k in row["end_diastolic_frames"].split())
    assert float(row["beta"]) == pytest.approx(math.log(1.5) * lumen_mm / distension_mm, rel=0.01)
    assert float(row["distensibility_per_kpa"]) == pytest.approx(
        ((1 + distension_mm / lumen_mm) ** 2 - 1) / 5.333, rel=0.01
    )
    assert (
        (tmp_path / "out" / "review.html").read_text().count("<article>")
        == len(list(tmp_path.glob("out/overlays/*")))
        == 1
    )


def test_the_ecg_sets_end_diastole_and_without_times_there_is_no_heart_rate(loop, tmp_path):
    data = pydicom.dcmread(loop[1])
    data.RWaveTimeVector = [1000 * onset_s for onset_s in loop[0].pulse.onsets_s[1:3]]
    save(data, tmp_path / "ecg.dcm")
    del data.FrameTime
    save(data, tmp_path / "timeless.dcm")
    measure(tmp_path, tmp_path / "out", "model=dual_dp")
    ecg, timeless = table(tmp_path / "out" / "loops.csv")
    assert set(ecg["end_diastolic_frames"].split()) <= {str(round(1 + 30 * t)) for t in loop[0].pulse.onsets_s[1:3]}
    assert (bool(ecg["beats"]), bool(timeless["distension_mm"]), timeless["heart_rate_bpm"]) == (True, True, "")


def test_frames_that_disagree_flag_their_loop(tmp_path):
    thick = np.zeros_like(PIXELS)
    stretched = np.repeat(PIXELS, 2, axis=0)[int(plain_phantom(seed=2).truth.li.y.mean()) :][: len(thick)]
    thick[: len(stretched)] = stretched
    save(dicom(np.stack([PIXELS, thick])), tmp_path / "a.dcm")
    measure(tmp_path, tmp_path / "out")
    (row,) = table(tmp_path / "out" / "loops.csv")
    assert (row["status"], "many frames dropped" in row["reason"]) == ("flagged", True)
