"""Each corpus is recognised from its layout, and all that it lists is accounted for."""

import shutil
from collections import Counter

import numpy as np
import pytest

from rushes.preprocessing.sources import CorpusCount
from rushes.schemas.errors import UsageError
from rushes.schemas.sources import Reading
from tests.corpus_kit import (
    CENTRE,
    CLIP,
    INTRINSICS,
    SIDE,
    WORLD_TO_CAMERA,
    by_name,
    camera_params,
    celebv_clip,
    found_in,
    put,
    put_frames,
    put_hdtf_annotations,
    put_vfhq_meta,
)
from tests.footage import SHARED, needs_shared, scenery, write_video

HDTF = SHARED / "footage/annotations/hdtf"
UNCROPPED = (
    "RD_Radio6_0 RD_Radio15_0 WDA_ByronDorgan0_0 WDA_DeanPhillips_0 WDA_JeffMerkley0_0 WDA_JimMcGovern_0 "
    "WDA_JimMcGovern1_0 WDA_LindaSnchez_0 WRA_BillCassidy_0 WRA_CandiceMiller_0 WRA_DuncanHunter_1 "
    "WRA_JaimeHerreraBeutler_0 WRA_KevinBrady0_0 WRA_MittRomney_1 WRA_RudyGiuliani_0"
)
UNKNOWN_HEIGHT = "WRA_KevinMcCarthy1_0 WRA_KevinMcCarthy1_1 WDA_MaggieHassan_0 WDA_MazieHirono1_0 WRA_PeterKing_0"


def reasons(found):
    return Counter(entry.reason for entry in found.unusable)


@pytest.fixture(scope="module")
def all_hdtf(tmp_path_factory):
    root = tmp_path_factory.mktemp("hdtf")
    for file in HDTF.glob("*_video_url.txt"):
        for line in file.read_text(encoding="utf-8").splitlines():
            put(root / "_videos_raw" / f"{file.name.split('_')[0]}_{line.split()[0].lstrip(chr(0xFEFF))}.mp4")
    assert len(list(root.rglob("*.mp4"))) == 370
    return found_in(root, HDTF)


@needs_shared
def test_all_of_hdtf_is_accounted_for(all_hdtf):
    assert all_hdtf.counts == {"hdtf": CorpusCount(found=435, unusable=2)}
    without_interval, twice = all_hdtf.unusable
    assert without_interval.path.endswith("RD_Radio24.mp4") and without_interval.reason == "no_annotation"
    assert twice.path.endswith("WhipJimClyburn.mp4") and "JamesClyburn1_0" in twice.detail
    assert len({str(x.path) for x in all_hdtf.sources} | {x.path for x in all_hdtf.unusable}) == 370
    spans = [source.reading for source in all_hdtf.sources] + [twice]
    assert len(spans) == 436 and sum(x.end_s - x.start_s for x in spans) / 3600 == pytest.approx(17.07, abs=0.005)


@needs_shared
def test_hdtf_with_nothing_downloaded_is_counted():
    found = found_in(HDTF)
    assert not found.sources and reasons(found) == {"missing": 436, "no_annotation": 1}


@needs_shared
def test_each_quirk_of_hdtf(all_hdtf):
    sources = by_name(all_hdtf)
    assert sources["WDA_CarolynMaloney2_0"].labels.recording.startswith("youtube/")  # Behind a byte order mark.
    assert sources["RD_Radio2_0"].labels.recording == "youtube/uBWJJvynXpA"  # Its URL has `&t=`.
    last = sources["WRA_AdamKinzinger2_2"].reading  # Its row ends in a space.
    assert (last.start_s, last.end_s) == (210, 230) and "WRA_AdamKinzinger2_3" not in sources
    assert {name for name, x in sources.items() if not x.reading.window} == {*f"{UNCROPPED} {UNKNOWN_HEIGHT}".split()}
    assert "and 17 more" in all_hdtf.notes[0]
    assert sources["WDA_JimMcGovern_0"].labels.person == sources["WDA_JimMcGovern1_0"].labels.person != ""
    assert sources["RD_Radio1_0"].labels.person == ""
    heights = Counter(x.reading.window.picture_height_px for x in sources.values() if x.reading.window)
    assert heights.keys() == {360, 700, 714, 720, 1080, 2160}
    window = sources["RD_Radio11_0"].reading.window  # 412 599 0 599, at 720 lines.
    assert window.edges_px(1280, 720) == (412, 0, 1011, 599)
    assert window.edges_px(1920, 1080) == (618, 0, 1516.5, 898.5)


@pytest.mark.parametrize("name", ["WDA_AdaLovelace0.mp4", "AdaLovelace0.webm", "abcdefghijk.mkv"])
def test_raw_hdtf_under_any_of_its_names_with_annotations_above(tmp_path, name):
    put_hdtf_annotations(tmp_path / "HDTF_dataset", "00:05-01:10 61:00-61:30", {0: "10 50 20 50"}, 720)
    put(tmp_path / "videos" / name)
    sources = by_name(found_in(tmp_path / "videos"))
    assert [(x.reading.start_s, x.reading.end_s) for _, x in sorted(sources.items())] == [(5, 70), (3660, 3690)]
    assert len({x.key for x in sources.values()}) == 2 and len({x.file_key for x in sources.values()}) == 1


def test_cut_hdtf_is_renumbered_and_never_cropped_again(tmp_path):
    put_hdtf_annotations(tmp_path, "00:05-00:10 00:20-00:30", {1: "10 50 20 50"}, 720)
    put(tmp_path / "WDA_AdaLovelace0_000.mp4")
    found = found_in(tmp_path)
    (source,) = found.sources
    assert (source.labels.name, source.reading) == ("WDA_AdaLovelace0_1", Reading())
    assert [(x.reason, x.start_s) for x in found.unusable] == [("missing", 5)]

    put(tmp_path / "_videos_raw/WDA_AdaLovelace0.mp4")
    found = found_in(tmp_path)
    assert {x.path.parent.name for x in found.sources} == {"_videos_raw"} and reasons(found) == {"duplicate": 1}


def test_cut_hdtf_needs_no_annotations_but_raw_does(tmp_path):
    put(tmp_path / "WRA_GraceHopper1_000.mp4"), put(tmp_path / "_videos_raw/WRA_GraceHopper1.mp4")
    found = found_in(tmp_path)
    assert [x.labels.person for x in found.sources] == ["hdtf/GraceHopper"] and reasons(found) == {"no_annotation": 1}
    assert found_in(tmp_path, recognise=False).counts == {"": CorpusCount(found=2)}


@pytest.mark.parametrize("layout", [CLIP, f"-1Jouc19Ixo/{CLIP}", "train/-1Jouc19Ixo/P0/C1"])
def test_vfhq_frames_take_their_rate_from_meta_info(tmp_path, layout):
    put_frames(tmp_path / "VFHQ/group1" / layout, range(101, 107))
    put_vfhq_meta(tmp_path / "VFHQ/meta_info", rate=29.97)
    for root in (tmp_path, tmp_path / "VFHQ/group1"):
        (source,) = found_in(root, frame_rate=25).sources
        assert (source.reading.frame_rate, source.labels.name, source.labels.is_benchmark) == (29.97, CLIP, False)
        assert (source.labels.person, source.labels.recording) == ("vfhq/-1Jouc19Ixo+P0", "youtube/-1Jouc19Ixo")
        assert len(list(source.path.glob(source.reading.frame_pattern))) == 6


@pytest.mark.parametrize("folder", [CLIP, "frames", "shots/one"])
def test_frames_of_unknown_rate_are_an_error_that_names_the_option(tmp_path, folder):
    put_frames(tmp_path / folder)
    with pytest.raises(UsageError, match=r"corpus\.frame_rate"):
        found_in(tmp_path)
    assert found_in(tmp_path, frame_rate="30000/1001").sources[0].reading.frame_rate == 30000 / 1001


def test_pictures_near_videos_are_not_footage_unless_asked(tmp_path):
    put(tmp_path / "talk.mp4"), put_frames(tmp_path / "thumbnails"), put_frames(tmp_path / "photos", (1, 20, 300))
    found = found_in(tmp_path)
    assert len(found.sources) == 1 and "corpus.frame_rate" in found.notes[0] and "photos" not in found.notes[0]
    assert len(found_in(tmp_path, frame_rate=25).sources) == 2


def test_vfhq_faults_cost_only_their_own_clip(tmp_path):
    names = [CLIP.replace("C1", f"C{number}") for number in range(4)]
    for name in names:
        put_vfhq_meta(tmp_path / "meta_info", name, rate=0 if name == names[2] else 30)
    put_frames(tmp_path / names[0]), put_frames(tmp_path / names[1], (0, 1, 2, 5)), put_frames(tmp_path / names[2])
    found = found_in(tmp_path)
    assert list(by_name(found)) == names[:1]
    assert reasons(found) == {"missing_frames": 1, "bad_annotation": 1, "missing": 1}


@pytest.mark.parametrize("name", [f"{CLIP}.mp4", f"{CLIP}/vid.mp4", "-1Jouc19Ixo_0.mp4"])
def test_vfhq_videos(tmp_path, name):
    put(tmp_path / "videos" / name), put_vfhq_meta(tmp_path / "meta_info")
    (source,) = found_in(tmp_path).sources
    assert source.labels.name == CLIP and source.reading.window is None and source.reading.start_s is None


def test_the_vfhq_benchmark_is_its_ground_truth_alone(tmp_path):
    for folder in ("GT/Interval1_512x512_LANCZOS4", "GT/Interval5_512x512_LANCZOS4", "Blind-LR/Interval1"):
        put_frames(tmp_path / "VFHQ-Test" / folder / CLIP)
    put_vfhq_meta(tmp_path / "meta_info")
    found = found_in(tmp_path, frame_rate=25)
    (source,) = found.sources
    assert "GT/Interval1_" in str(source.path) and (source.labels.split, source.labels.is_benchmark) == ("test", True)
    assert found.counts == {"vfhq": CorpusCount(found=1, passed_over=2)}


@pytest.mark.parametrize(
    ("folder", "given", "options", "is_benchmark"),
    [
        ("data/test", "data", {}, True),
        ("VFHQ/test", "VFHQ/test", {}, True),
        ("test", "test", {}, False),
        ("test/VFHQ/clips", ".", {}, False),
        ("held", ".", {"vfhq_test_folder": "held"}, True),
    ],
)
def test_which_folder_is_the_vfhq_test_split(tmp_path, folder, given, options, is_benchmark):
    put(tmp_path / folder / f"{CLIP}.mp4")
    assert found_in(tmp_path / given, **options).sources[0].labels.is_benchmark == is_benchmark


def put_nersemble_v2(root):
    put(root / "017/calibration/camera_params.json", camera_params())
    put(root / "017/calibration/color_calibration.json", {serial: np.eye(3, 7).tolist() for serial in (CENTRE, SIDE)})
    put(root / "metadata_sequences.csv", "ID,wears_glasses,EMO-1-shout+laugh,FREE,HAIR,BACKGROUND\n17,x,x,m,,x\n")
    put_frames(root / "017/sequences/BACKGROUND", range(222200036, 222200050), "image_{}.jpg")
    for serial in (CENTRE, SIDE):
        put(root / f"017/sequences/EMO-1-shout+laugh/images/cam_{serial}.mp4")
    put(root / f"017/sequences/EMO-1-shout+laugh/alpha_maps/cam_{CENTRE}.mp4")


def test_nersemble_v2(tmp_path):
    put_nersemble_v2(tmp_path)
    found = found_in(tmp_path, frame_rate=25)
    assert found.counts == {"nersemble": CorpusCount(found=1, missing=1, passed_over=2)}
    reading, labels = found.sources[0].reading, found.sources[0].labels
    assert (reading.frame_rate, reading.colour.kind, labels.person) == (73, "cheung", "nersemble/017")
    assert labels.calibration["intrinsics"] == INTRINSICS and labels.calibration["image_size_px"] == [2200, 3208]
    np.testing.assert_allclose(np.array(labels.calibration["camera_to_world"]) @ WORLD_TO_CAMERA, np.eye(4), atol=1e-9)

    both = found_in(tmp_path / "017/sequences", cameras=f"center, {SIDE}", correct_colour=False).sources
    assert len(both) == 2 and len({x.labels.recording for x in both}) == 1 and not any(x.reading.colour for x in both)
    assert found_in(tmp_path / "017", cameras="all").counts["nersemble"].missing == 14
    named = found_in(tmp_path / f"017/sequences/EMO-1-shout+laugh/images/cam_{SIDE}.mp4")
    assert named.sources[0].labels.calibration["camera"] == SIDE and not named.unusable


def test_nersemble_with_a_broken_calibration_is_not_passed_on_uncorrected(tmp_path):
    put_nersemble_v2(tmp_path)
    put(tmp_path / "017/calibration/color_calibration.json", {SIDE: np.eye(3).tolist()})
    found = found_in(tmp_path / "017")
    assert not found.sources and "color_calibration.json" in found.unusable[0].detail


def test_nersemble_as_the_paper_s_frames(tmp_path):
    for number in range(0, 18, 3):
        for name in (f"images-2x/cam_{CENTRE}.png", f"images-2x/cam_{SIDE}.png", f"alpha_map/cam_{CENTRE}.png"):
            put(tmp_path / f"018/sequences/FREE/frame_{number:05d}" / name)
    put(tmp_path / "018/camera_params.json", camera_params())
    put(tmp_path / f"018/annotations/FREE/color_correction/{CENTRE}.npy", np.eye(4))
    (source,) = found_in(tmp_path).sources
    assert source.reading.frame_rate == 73 / 3 and source.reading.colour.kind == "affine" and source.labels.calibration
    assert len(list(source.path.glob(source.reading.frame_pattern))) == 6
    shutil.rmtree(tmp_path / "018/sequences/FREE/frame_00006")
    assert reasons(found_in(tmp_path)) == {"missing_frames": 1}


def test_celebv_hq(tmp_path):
    clips = {
        "M2Ohb0FAaJU_1": celebv_clip(),
        "M2Ohb0FAaJU_2": celebv_clip(end=-3),
        "M2Ohb0FAaJU_3": celebv_clip(start=4),
        "_0tf2n3rlJU_0": celebv_clip("_0tf2n3rlJU"),
        "gone-gone-1_0": celebv_clip("gone-gone-1"),
    }
    put(tmp_path / "celebvhq_info.json", {"meta_info": {"appearance_mapping": []}, "clips": clips})
    for name in ("raw/M2Ohb0FAaJU", "processed/M2Ohb0FAaJU_1", "processed/_0tf2n3rlJU_0"):
        put(tmp_path / f"downloaded_celebvhq/{name}.mp4")
    found = found_in(tmp_path)
    assert found.counts == {"celebv-hq": CorpusCount(found=2, missing=1, unusable=2, passed_over=1)}
    raw, cut = (by_name(found)[name] for name in ("M2Ohb0FAaJU_1", "_0tf2n3rlJU_0"))
    # Padded to 560..1640 by 80..720, then squared about its centre.
    assert raw.reading.window.edges_px(2000, 1000) == pytest.approx((780, 80, 1420, 720))
    assert (cut.reading, cut.labels.recording) == (Reading(), "youtube/_0tf2n3rlJU")
    assert found_in(tmp_path / "downloaded_celebvhq").sources == found.sources


@pytest.mark.parametrize("wrapper", ["", "clips", "clips_set1"])
def test_celebv_text_in_each_of_its_forms(tmp_path, wrapper):
    clips = {"M2Ohb0FAaJU_0": celebv_clip(box=(0, 500, 600, 1400), unit="frame")}
    put(tmp_path / "celebvtext_info.json", {wrapper: clips} if wrapper else clips)
    put(tmp_path / "raw/M2Ohb0FAaJU.mp4")
    (source,) = found_in(tmp_path).sources
    assert (source.reading.start_s, source.reading.end_s, source.labels.corpus) == (1, 4, "celebv-text")
    assert source.reading.window.edges_px(2000, 1000) == pytest.approx((740, 0, 1260, 520))


def test_celebv_text_captions_follow_time_where_names_repeat(tmp_path):
    late, early = celebv_clip(start=9, end=12), celebv_clip()
    info = {"clips_set1": {"M2Ohb0FAaJU_35": late}, "clips_set2": {"M2Ohb0FAaJU_35": early}}
    put(tmp_path / "celebvtext_info.json", info), put(tmp_path / "raw/M2Ohb0FAaJU.mp4")
    for suffix, action in ((2, "talks"), (10, "nods")):
        put(tmp_path / f"texts/action_dur/M2Ohb0FAaJU_35_{suffix}.txt", f"She {action}.\r\nIn other words.")
        put(tmp_path / f"texts/face40_details_new/M2Ohb0FAaJU_35_{suffix}.txt", "She is young.\n")
    captions = {x.reading.start_s: x.labels.caption for x in found_in(tmp_path).sources}
    assert captions == {1: "She is young. She talks.", 9: "She is young. She nods."}
    assert not any(x.labels.caption for x in found_in(tmp_path, captions=False).sources)

    shutil.rmtree(tmp_path / "raw"), (tmp_path / "celebvtext_info.json").unlink()
    put(tmp_path / "videos/celebvtext_6/M2Ohb0FAaJU_35_10.mp4")
    assert [x.labels.caption for x in found_in(tmp_path).sources] == ["She is young. She nods."]


def test_one_download_serves_two_corpora(tmp_path):
    put(tmp_path / "celebvhq_info.json", {"clips": {"-1Jouc19Ixo_0": celebv_clip("-1Jouc19Ixo")}})
    put_vfhq_meta(tmp_path / "meta_info"), put(tmp_path / "raw/-1Jouc19Ixo.mp4")
    sources = found_in(tmp_path / "raw").sources
    assert sorted((x.labels.corpus, x.labels.recording) for x in sources) == [
        ("celebv-hq", "youtube/-1Jouc19Ixo"),
        ("vfhq", "youtube/-1Jouc19Ixo"),
    ]


def test_downloads_whose_annotations_are_damaged_do_not_pass_for_plain_footage(tmp_path):
    put(tmp_path / "celebvhq_info.json", '{"clips": {'), put(tmp_path / "raw/M2Ohb0FAaJU.mp4")
    with pytest.raises(UsageError, match=r"celebvhq_info\.json: cannot be read"):
        found_in(tmp_path)


def test_corpora_mix_under_one_root(tmp_path):
    put_nersemble_v2(tmp_path / "a")
    put_frames(tmp_path / "b" / CLIP), put_vfhq_meta(tmp_path / "b/meta_info")
    put(tmp_path / "c/RD_Radio1_000.mp4"), put(tmp_path / "CelebV-HQ/M2Ohb0FAaJU_1.mp4"), put(tmp_path / "e/home.mov")
    counts = {corpus: count.found for corpus, count in found_in(tmp_path).counts.items()}
    assert counts == {"": 1, "celebv-hq": 1, "hdtf": 1, "nersemble": 1, "vfhq": 1}


def test_a_download_is_known_under_the_name_that_yt_dlp_gives_it(tmp_path):
    put_hdtf_annotations(tmp_path, "00:05-00:10", {0: "10 50 20 50"}, 720)
    put(tmp_path / "celebvhq_info.json", {"clips": {"M2Ohb0FAaJU_1": celebv_clip()}})
    put(tmp_path / "Weekly address [live] [abcdefghijk].webm"), put(tmp_path / "Q & A [M2Ohb0FAaJU].mkv")
    found = found_in(tmp_path)
    assert {name: source.reading.end_s for name, source in by_name(found).items()} == {
        "WDA_AdaLovelace0_0": 10,
        "M2Ohb0FAaJU_1": 4,
    }
    assert not found.unusable


def test_vfhq_without_a_test_set_says_so(tmp_path):
    put_frames(tmp_path / "held_out" / CLIP)
    assert any("corpus.vfhq_test_folder" in note for note in found_in(tmp_path, frame_rate=25).notes)
    assert not found_in(tmp_path, frame_rate=25, vfhq_test_folder="held_out").notes


def test_nersemble_that_may_have_been_converted_is_remarked_on(tmp_path):
    for rate in (25, 73):
        write_video(tmp_path / f"at{rate}/017/FREE/cam_{CENTRE}.mp4", scenery(rate, 5), rate=rate)
    (note,) = (note for note in found_in(tmp_path).notes if "corpus.retime" in note)
    assert "at25" in note and "at73" not in note
    found = found_in(tmp_path, retime=False)
    assert {source.reading for source in found.sources} == {Reading()} and "retime" not in str(found.notes)
