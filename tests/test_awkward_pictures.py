"""HDR, interlacing, black bars and changes of size."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from tests.cutting_kit import cut, ffmpeg, needs_ffmpeg, rgb_of, spans, ticks
from tests.footage import SHARED, SMALL, decoded, needs_shared, scenery, write_video

AWKWARD = SHARED / "footage/awkward"
PQ, HLG = 16, 18
ZSCALE = (
    "zscale=t=linear:npl=203:agamma=0,format=gbrpf32le,zscale=p=bt709,tonemap=mobius:param=0.5:peak=4.926:desat=0,"
    "zscale=t=bt709:agamma=0,format=rgb24"
)


def hdr_greys(path, transfer, signals):
    codes = np.full((48, 16 * len(signals)), 512, np.uint16)
    codes[:32] = np.repeat(np.round(64 + 876 * np.array(signals)), 16)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", 25, width=codes.shape[1], height=32, pix_fmt="yuv420p10le")
        encoder = stream.codec_context
        encoder.colorspace, encoder.color_primaries, encoder.color_trc, encoder.color_range = 9, 9, transfer, 1
        frame = av.VideoFrame(codes.shape[1], 32, "yuv420p10le")
        for plane, values in zip(frame.planes, (codes[:32], 512, 512), strict=True):
            np.frombuffer(plane, np.uint16).reshape(plane.height, -1)[:, : plane.width] = values
        container.mux(stream.encode(frame) + stream.encode())
    return path


# ITU-R BT.2408, table 1: the signals of black, an 18 % grey card (26 nits), reference white (203) and 1,000 nits.
@pytest.mark.parametrize(("transfer", "signals"), [(HLG, (0, 0.38, 0.75, 1)), (PQ, (0, 0.38, 0.58, 0.752))])
def test_hdr_greys_land_where_the_standard_has_them(tmp_path, transfer, signals):
    (tick,) = ticks(hdr_greys(tmp_path / "in.mkv", transfer, signals))
    black, grey, white, peak = (tick.picture.y[16, 8::16] - 16.0) / 219
    assert (black, grey, peak) == pytest.approx((0, (26 / 203) ** (1 / 2.4), 1), abs=0.006)
    assert 0.88 < white < 0.92
    assert {*tick.picture.u.ravel(), *tick.picture.v.ravel()} == {128}


def chart():
    """192 flat colours, since filters differ in how they resample colour at an edge."""
    return np.random.default_rng(0).integers(20, 256, (12, 16, 3), np.uint8).repeat(16, 0).repeat(16, 1)


def against_zscale(path, folder):
    exact = ffmpeg("-i", path, "-vf", ZSCALE, "-frames:v", 1, folder / "exact.png")
    return np.abs(rgb_of(ticks(path, 0, 1)[0]) - cv2.imread(str(exact), cv2.IMREAD_COLOR_RGB).astype(int))


@needs_ffmpeg
@pytest.mark.parametrize("transfer", ["smpte2084", "arib-std-b67"])
@pytest.mark.parametrize("levels", ["tv", "pc"])
def test_hdr_colours_match_zscale(tmp_path, transfer, levels):
    cv2.imwrite(str(tmp_path / "sdr.png"), chart())
    to_hdr = f"format=gbrp,zscale=tin=bt709:pin=bt709:t={transfer}:p=bt2020:m=2020_ncl:r={levels}:npl=600:agamma=0"
    tags = f"-color_trc {transfer} -color_primaries bt2020 -colorspace bt2020nc -color_range {levels} -c:v ffv1"
    hdr = ffmpeg("-i", tmp_path / "sdr.png", "-vf", f"{to_hdr},format=yuv420p10le", *tags.split(), tmp_path / "in.mkv")
    errors = against_zscale(hdr, tmp_path)[8::16, 8::16]
    # The largest are in the weakest channel of a vivid colour, where a little light is many levels.
    assert np.median(errors) <= 1 and errors.mean() < 2.5


@needs_shared
@needs_ffmpeg
@pytest.mark.parametrize("name", ["hlg10-color-test.mp4", "sample_edit_list.mp4"])
def test_a_phones_hlg_matches_zscale(tmp_path, name):
    assert against_zscale(AWKWARD / name, tmp_path).mean() < 1.5


@needs_ffmpeg
@pytest.mark.parametrize(("primaries", "matrix"), [("bt2020", "bt2020nc"), ("smpte432", "bt709")])
def test_a_wide_gamut_is_converted(tmp_path, primaries, matrix):
    rgb = chart()
    cv2.imwrite(str(tmp_path / "sdr.png"), rgb[..., ::-1])
    widen = f"format=gbrp,zscale=tin=bt709:pin=bt709:t=bt709:p={primaries}:m={matrix}:r=tv,format=yuv420p10le"
    tags = f"-color_trc bt709 -color_primaries {primaries} -colorspace {matrix} -c:v ffv1"
    (tick,) = ticks(ffmpeg("-i", tmp_path / "sdr.png", "-vf", widen, *tags.split(), tmp_path / "in.mkv"))
    assert np.abs(rgb_of(tick) - rgb.astype(int))[8::16, 8::16].mean() < 2


def combing(luma):
    """How much more a row differs from the next than from the one after, where 1 is as much."""
    luma = luma.astype(np.float32)
    return np.abs(luma[1:] - luma[:-1]).mean() / np.abs(luma[2:] - luma[:-2]).mean()


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "order", "coding", "when"),
    [
        ("in.ts", "top", "-c:v mpeg2video -q:v 2 -flags +ilme+ildct -top 1", "auto"),
        ("in.mp4", "bottom", "-crf 10 -flags +ilme+ildct -top 0", "auto"),
        ("unmarked.mp4", "top", "-crf 10 -field_order progressive", "always"),
        ("unmarked.mp4", "top", "-crf 10 -field_order progressive", "auto"),
    ],
)
def test_an_interlaced_frame_shows_the_moment_of_its_first_field(tmp_path, name, order, coding, when):
    moments = write_video(tmp_path / "moments.mkv", scenery(0, 40, speed_px=5), 50)
    weave = f"tinterlace=interleave_{order}" + (",setfield=prog" if "unmarked" in name else "")
    path = ffmpeg("-i", moments, "-vf", weave, *coding.split(), tmp_path / name)
    assert combing(ticks(path, video={"deinterlace": "never"})[5].picture.y) > 1.5
    ours, exact = ticks(path, video={"deinterlace": when}), ticks(moments)
    assert len(ours) == 20
    assert min(cv2.PSNR(a.picture.y, b.picture.y) for a, b in zip(ours, exact, strict=True)) > 33
    assert np.array_equal(ticks(path, 15, 16, {"deinterlace": when})[0].picture.y, ours[15].picture.y)


def test_noise_is_not_taken_for_combing(tmp_path):
    path = write_video(tmp_path / "in.mp4", np.random.default_rng(0).integers(0, 256, (5, 96, 96, 3), np.uint8))
    assert np.array_equal(ticks(path)[2].picture.y, ticks(path, video={"deinterlace": "never"})[2].picture.y)


@needs_shared
def test_a_broadcast_loses_its_combing():
    path = AWKWARD / "DERIVED_interlaced_tff.mpg"
    woven, whole = ([combing(t.picture.y) for t in ticks(path, video={"deinterlace": w})] for w in ("never", "auto"))
    assert len(whole) == 100 and max(whole) < 0.62 and max(woven) > 0.9


def barred(pictures, rows=(0, 0), columns=(0, 0)):
    return [np.pad(rgb, (rows, columns, (0, 0))) for rgb in pictures]


def box_of(tick):
    return *tick.corner_px, tick.picture.width, tick.picture.height


@pytest.mark.parametrize(
    ("rows", "columns", "box"),
    [
        ((24, 24), (0, 0), (0, 24, 160, 96)),
        ((0, 0), (120, 120), (120, 0, 160, 96)),
        ((30, 30), (100, 100), (100, 30, 160, 96)),
        ((21, 23), (0, 0), (0, 22, 160, 94)),
        ((24, 0), (0, 0), (0, 0, 160, 120)),
    ],
)
def test_black_bars_are_left_out(tmp_path, rows, columns, box):
    path = write_video(tmp_path / "in.mp4", barred(scenery(0, 12), rows, columns), options={"crf": "26"})
    assert {box_of(tick) for tick in ticks(path)} == {box}
    assert ticks(path, video={"remove_bars": False})[0].corner_px == (0, 0)


def test_bars_may_come_and_go_and_hold_subtitles(tmp_path):
    film = scenery(0, 150)
    for number, rgb in enumerate(film):
        rgb[:] = rgb * np.interp(np.arange(96), (25, 60), (np.interp(number, (0, 140), (1, 0)), 1))[:, None, None]
    film = barred(film, (32, 32))
    for rgb in film[:30] + film[60:90]:
        cv2.putText(rgb, "a subtitle", (35, 149), cv2.FONT_HERSHEY_PLAIN, 1, (255, 255, 255))
    first, second = cut(write_video(tmp_path / "in.mp4", film + scenery(1, 50, (160, 160))))
    assert spans([first, second]) == [(0, 6, "clip"), (6, 8, "clip")]
    assert first.record.crop.model_dump() == {"x": 32, "y": 32, "width": 96, "height": 96}
    assert second.record.crop.height == 160 and decoded(first.mp4)[0, [0, -1]].mean(axis=(1, 2)).min() > 60


@pytest.mark.parametrize("barred_shot", [0, 1])
def test_no_clip_holds_a_dissolve_in_which_bars_come_or_go(tmp_path, barred_shot):
    first, second = shots = [scenery(1, 85), scenery(2, 85)]
    for rgb in shots[barred_shot]:
        rgb[:, :32] = rgb[:, 128:] = 0
    mixed = [cv2.addWeighted(first[60 + i], 1 - (i + 1) / 26, second[i], (i + 1) / 26, 0) for i in range(25)]
    path = write_video(tmp_path / "in.mp4", first[:60] + mixed + second[25:])
    before, after = (piece.record for piece in cut(path, SMALL | {"segment": {"min_seconds": 1}}) if piece.mp4)
    assert 50 <= before.frames <= 60 and 85 <= after.start_frame <= 95


def test_a_dark_background_is_no_bar(tmp_path):
    head = cv2.ellipse(np.zeros((180, 320, 3), np.uint8), (160, 90), (45, 60), 0, 0, 360, (1, 1, 1), -1)
    path = write_video(tmp_path / "in.mp4", [rgb * head for rgb in scenery(0, 5, (320, 180))])
    assert {box_of(tick) for tick in ticks(path)} == {(0, 0, 320, 180)}


@needs_shared
def test_real_bars_are_found_and_a_dark_room_is_left_whole():
    assert {box_of(tick) for tick in ticks(SHARED / "footage/talking/sheap_dafoe.mp4", 0, 30)} == {(0, 18, 1280, 686)}
    assert {box_of(tick) for tick in ticks(AWKWARD / "awesome_widescreen.mov")} == {(0, 0, 320, 180)}


@pytest.mark.parametrize(("size", "aspect"), [((320, 192), 1), ((80, 96), 2), ((160, 96), 2)])
def test_a_change_of_size_or_shape_ends_a_clip_and_distorts_nothing(tmp_path, size, aspect):
    def recording(name, size, aspect, start_s):
        pictures = [rgb // 2 for rgb in scenery(0, 60, size)]
        for rgb in pictures:
            cv2.ellipse(
                rgb, (size[0] // 2, size[1] // 2), (size[1] // 4 // aspect, size[1] // 4), 0, 0, 360, [255] * 3, -1
            )
        how = {"times_s": start_s + np.arange(60) / 25, "sample_aspect_ratio": Fraction(aspect)}
        return write_video(tmp_path / name, pictures, **how).read_bytes()

    (tmp_path / "in.ts").write_bytes(recording("a.ts", (160, 96), 1, 1) + recording("b.ts", size, aspect, 3.4))
    pieces = cut(tmp_path / "in.ts")
    assert spans(pieces) == [(0, 2.4, "clip"), (2.4, 4.8, "clip")]
    for rgb in (rgb for piece in pieces for rgb in decoded(piece.mp4)):
        assert np.ptp(np.argwhere(rgb[..., 1] > 200), axis=0) == pytest.approx([48, 48], abs=2)
