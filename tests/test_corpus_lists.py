"""Lists and configs, as people save them."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from upath import UPath

from rushes.schemas.config import ClipsConfig
from rushes.schemas.config_loading import load_config
from rushes.schemas.errors import UsageError
from tests.corpus_kit import CENTRE, by_name, found_in, put, put_frames

ROWS = [
    {"path": "v/é a.mp4", "start_s": 1.5, "end_s": 64.0, "caption": 'Says "hi", then;\nleaves', "person": 7},
    {"path": "v/b.mp4", "start_s": None, "end_s": None, "caption": None, "person": None},
]
CLEAN = 'path,start_s,end_s,caption,person\nv/é a.mp4,1.5,64,"Says ""hi"", then;\nleaves",7\nv/b.mp4,,,,\n'
CAPTION = '"Says ""hi"", then;\nleaves"'
GERMAN = f"sep=;\n;;\nPath;Start (s);End (s);Caption;Person ID;\nv\\é a.mp4;1,5;1:04;{CAPTION};7;\n;;\nv\\b.mp4"
PANDAS = f",video_path,startTime,duration,prompt,person\n0,./v/é a.mp4,1.5,62.5,{CAPTION},7.0\n1,v/b.mp4,,9,,"
SPACED = f"path, start, end, caption, person\n\nv/é a.mp4 , 00:00:01.5, 01:04, {CAPTION}, 7\nv/b.mp4,0\n\n"
SAVED = {
    "clean.csv": CLEAN,
    "excel.CSV": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "unicode.txt": f"path\tstart\tend\ttext\tspeaker\nv/é a.mp4\t1.5\t64\t{CAPTION}\t7\nv/b.mp4\n".encode("utf-16"),
    "german.csv": GERMAN,
    "pandas.csv": PANDAS,
    "spaced.csv": SPACED,
    "rows.jsonl": "\r\n\r\n".join(map(json.dumps, ROWS)).replace("null", "NaN", 2).encode("utf-8-sig"),
    "array.json": json.dumps(ROWS, indent=1),
}


@pytest.fixture
def folder(tmp_path):
    put(tmp_path / "v/é a.mp4"), put(tmp_path / "v/b.mp4")
    return tmp_path


def described(found):
    rows = ((x.path.name, x.reading.start_s, x.reading.end_s, x.labels.caption, x.labels.person) for x in found.sources)
    return sorted(rows, key=str)


@pytest.mark.parametrize("name", [*SAVED, "rows.parquet"])
def test_a_list_reads_the_same_however_it_was_saved(folder, name):
    put(folder / name, SAVED[name]) if name in SAVED else pq.write_table(pa.Table.from_pylist(ROWS), folder / name)
    found = found_in(folder / name)
    assert described(found) == [("b.mp4", None, None, "", ""), ("é a.mp4", 1.5, 64, ROWS[0]["caption"], "7")]
    assert not found.unusable and not found.notes
    assert found_in(folder / "v/b.mp4").sources[0].key in {source.key for source in found.sources}


def test_a_list_of_bare_paths(folder):
    assert len(found_in(put(folder / "l.txt", f'\nv/é a.mp4\r\n"{folder}/v/b.mp4"\n')).sources) == 2


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("l.csv", "path,strat,end\nv/b.mp4,1,2", "no column 'strat'. Did you mean start_s?"),
        ("l.csv", "path,start,edn\nv/b.mp4,1,2", "Did you mean end_s?"),
        ("l.csv", "path,start_frame\nv/b.mp4,1", "Did you mean start_s?"),
        ("l.csv", "pth\nv/b.mp4", "Did you mean path?"),
        ("l.csv", "a,b\n1,2", "must name a `path` column"),
        ("l.csv", "v/b.mp4,1,2", "must name a `path` column"),
        ("l.csv", "path,end,End\nv/b.mp4,1,2", "twice"),
        ("l.csv", 'path,caption\nv/b.mp4,"open\nv/b.mp4,x', "line 2"),
        ("l.csv", "path\nv/é a.mp4".encode("cp1252"), "line 2 is not UTF-8"),
        ("l.csv", "path\n", "empty"),
        ("l.jsonl", '{"path": "v/b.mp4"}\n{"path": "v/b.mp4", "captoin": "x"}', "Did you mean caption?"),
        ("l.parquet", "path", "cannot be read as Parquet"),
    ],
)
def test_a_wrong_list_is_an_error_that_names_the_cause(folder, name, content, words):
    with pytest.raises(UsageError) as error:
        found_in(put(folder / name, content))
    assert name in str(error.value) and words in str(error.value)


def test_other_columns_are_noted_or_ignored_by_name(folder):
    file = put(
        folder / "l.csv", "id,path,width,height,num_frames,audio_path,fps,start_frame\n1,v/b.mp4,1,1,9,a.wav,30,5"
    )
    found = found_in(file, ignore_columns="start_frame")
    assert found.sources[0].reading.frame_rate is None and "id, width, height and 2 more" in found.notes[0]


def test_a_bad_row_costs_only_itself(folder):
    rows = [
        "v/b.mp4,1,2,val",
        "v/gone.mp4,3,4",
        "v/b.mp4,5,5",
        "v/b.mp4,x,9",
        "v/b.mp4,-1,9",
        ",1,2",
        "v/b.mp4,1,3,tset",
    ]
    rows += ["v/b.mp4,1,2,train,extra", 'v/b.mp4,"1,500",2000', "v/b.mp4,1,2,val"]
    found = found_in(put(folder / "l.csv", "\n".join(["path,start,end,split", *rows])))
    assert [x.labels.split for x in found.sources] == ["val"] and len(found.copies) == 1
    assert (found.counts["l"].missing, found.counts["l"].unusable) == (1, 8)
    details = " ".join(entry.detail for entry in found.unusable)
    assert all(f"line {number}" in details for number in range(3, 11)) and "Did you mean test?" in details


def test_a_list_decides_for_the_files_that_it_names(folder):
    file = put(folder / "l.csv", "path,start,end\nv/b.mp4,1,2")
    assert described(found_in(folder, file)) == [("b.mp4", 1, 2, "", ""), ("é a.mp4", None, None, "", "")]


def test_listed_frames_and_corpus_files_keep_their_rates(folder):
    put_frames(folder / "frames", range(8, 12), "f{}.jpg"), put(folder / f"030/FREE/cam_{CENTRE}.mp4")
    file = put(folder / "l.csv", f"path,fps,end\nframes,12,\n030/FREE/cam_{CENTRE}.mp4,,2")
    got = {(x.reading.frame_rate, x.reading.end_s, x.labels.person) for x in found_in(file).sources}
    assert got == {(12, None, ""), (73, 2, "nersemble/030")}
    with pytest.raises(UsageError, match=r"corpus\.frame_rate"):
        found_in(put(folder / "m.csv", "path\nframes"))


def config_from(folder, content):
    return load_config(ClipsConfig, put(folder / "c.yaml", content))


def test_a_config_in_other_spellings(tmp_path):
    text = "Video:\n  Width: 96\nsegment:\n  min-seconds: 1\nvideo:\n  height: 64\nshards.max_samples: 3\nsplits:\n"
    config = config_from(tmp_path, text + f"corpus:\n  cameras: [{CENTRE}]\n  ignore_columns: [007, no]\n")
    assert (config.video.width, config.video.height, config.segment.min_seconds) == (96, 64, 1)
    assert (config.shards.max_samples, config.corpus.cameras) == (3, (CENTRE,))
    assert config.corpus.ignore_columns == ("007", "no")


@pytest.mark.parametrize("text", ["no", "007", "1:30", "2024-01-02", "1.10"])
def test_text_in_a_config_stays_as_written(tmp_path, text):
    assert config_from(tmp_path, f"caption:\n  prompt: {text}").caption.prompt == text


def test_a_merged_value_may_be_overridden(tmp_path):
    config = config_from(tmp_path, "video:\n  <<: {width: 96, height: 96}\n  width: 128")
    assert (config.video.width, config.video.height) == (128, 96)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("video:\n  crf: 18\n  crf: 20", "line 3: video.crf is given twice"),
        ("video:\ncrf: 18", "Did you mean video.crf?"),
        ("video:\n  min_seconds: 1", "Did you mean segment.min_seconds?"),
        ("video:\n\tcrf: 18", "not tabs"),
        ("caption:\n  prompt: Décris".encode("cp1252"), "UTF-8"),
        ("caption:\n  prompt: Say: this", "in quotes"),
        ("corpus:\n  cameras: front", "no camera 'front'"),
        ("corpus:\n  frame_rate: 1/0", "not a frame rate"),
    ],
)
def test_a_wrong_config_is_an_error_that_names_the_cause(tmp_path, content, words):
    with pytest.raises(UsageError) as error:
        config_from(tmp_path, content)
    assert "c.yaml" in str(error.value) and words in str(error.value)


def test_footage_that_is_listed_twice_stays_held_out_and_its_second_person_is_remarked_on(tmp_path):
    put(tmp_path / "a.mp4", b"same"), put(tmp_path / "b.mp4", b"same")
    found = found_in(put(tmp_path / "list.csv", "path,person,split\na.mp4,ann,train\nb.mp4,bob,test\n"))
    assert [source.labels.split for source in found.sources] == ["test"]
    assert "a.mp4 (bob, not ann)" in found.notes[0]


@pytest.mark.parametrize("blank", ["NA", "nan", "NULL", "#N/A"])
def test_a_missing_value_is_no_person_caption_or_time(tmp_path, blank):
    put(tmp_path / "a.mp4"), put(tmp_path / "b.mp4")
    text = f"path,start,end,person,caption\na.mp4,{blank},{blank},{blank},{blank}\nb.mp4,,,Nan,\n"
    sources = by_name(found_in(put(tmp_path / "list.csv", text)))
    assert (sources["a"].reading.end_s, sources["a"].labels.person, sources["a"].labels.caption) == (None, "", "")
    assert sources["b"].labels.person == "Nan"


def test_a_json_object_that_wraps_the_rows_is_named_as_such(tmp_path):
    with pytest.raises(UsageError, match=r"list\.json: it is an object over several lines"):
        found_in(put(tmp_path / "list.json", '{\r\n "videos": [\r\n  "a.mp4"\r\n ]\r\n}'))


@pytest.mark.parametrize("url", ["http://ada:hunter2@127.0.0.1:9/a.mp4", "http://127.0.0.1:9/a.mp4?Signature=hunter2"])
def test_a_url_with_a_secret_is_refused_without_being_quoted(folder, url):
    with pytest.raises(UsageError, match="password or a query") as refusal:
        found_in(url)
    found = found_in(put(folder / "list.csv", f"path\nv/b.mp4\n{url}\n"))
    assert len(found.sources) == 1 and "password or a query" in found.unusable[0].detail
    assert "hunter2" not in f"{refusal.value} {found}"


def test_an_inputs_own_storage_options_are_not_silently_dropped():
    with pytest.raises(UsageError, match="storage options"):
        found_in(UPath("memory://footage", endpoint_url="http://127.0.0.1:9"))
