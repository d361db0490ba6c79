"""A stand-in for Pixel3DMM at 98b5d79: its scripts' arguments, files and ways of failing, without its networks.

It runs in a checkout that `pixel3dmm_checkout` makes, and imports nothing of rushes. It "fits" the head in the
checkout's `truth.npz`, once it has found that clip's frames in the pictures it was given. `plan.json` lists faults.
"""

import argparse
import json
import os
import pickle
import signal
import sys
import time
import traceback
import zipfile
from pathlib import Path

CROP_FILE = "crop_ymin_ymax_xmin_xmax.npy"
SETTINGS = {
    "batch_size": 16,
    "num_views": 1,
    "size": 256,
    "image_size": [256, 256],
    "start_frame": 0,
    "iters": 200,
    "num_shape_params": 300,
    "num_exp_params": 100,
    "global_iters": 5000,
    "ignore_mica": False,
    "early_exit": False,
    "save_meshes": True,
    "delete_preprocessing": False,
    "use_flame2023": False,
    "uv_loss": {"dist_uv": 20},
}


def main(step):
    """A fault in the plan has a `step` and an `act`. It may be only `on` one name, or happen only `once`."""
    root, data = (Path(os.environ[f"PIXEL3DMM_{name}"]) for name in ("CODE_BASE", "PREPROCESSED_DATA"))
    assert os.environ["PIXEL3DMM_TRACKING_OUTPUT"] and Path(__file__).is_relative_to(root)
    name, options = arguments_of(step)
    assert name.isalnum() and name.isascii() and not name.isdigit() and "npy" not in name
    step = options.get("model.prediction_type", step)
    call = {"step": step, "name": name, "gpu": os.environ.get("CUDA_VISIBLE_DEVICES"), "pid": os.getpid(), **options}
    with (root / "calls.jsonl").open("a") as calls:
        print(json.dumps(call), file=calls)
    fault = json.loads((root / "plan.json").read_text())
    act = fault["act"] if fault.get("step") == step and fault.get("on", name) == name else None
    if act and fault.get("once"):
        (root / "plan.json").write_text("{}")
    if act == "hang":
        time.sleep(600)
    if act == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if act == "raise":
        sys.exit(f"Traceback (most recent call last):\n{fault['says']}")
    folder = data / name
    if step == "cropping":
        crop(root, Path(options["video_or_images_path"]), folder, act)
    elif step == "mica":
        identify(folder, options, act)
    elif step == "track":
        track(root, folder, options, act)
    else:
        predict(folder, step, fault["says"] if act == "swallow" else None)


def arguments_of(step):
    if step in ("inference", "track"):
        options = dict(argument.split("=", 1) for argument in sys.argv[1:])
        known = {*SETTINGS, "uv_loss.dist_uv", "output_folder"} if step == "track" else {"model.prediction_type"}
        assert set(options) <= {"video_name", *known}, options
        return options["video_name"], options
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for flag in {"cropping": ["--video_or_images_path"], "mica": ["-video_name", "-a", "-m"]}.get(
        step, ["--video_name"]
    ):
        parser.add_argument(flag, required=True)
    options = vars(parser.parse_args())
    return options.get("video_name") or options["video_or_images_path"].split("/")[-1], options


def crop(root, pictures, folder, act):
    import numpy as np
    from PIL import Image

    if (folder / "cropped").exists():
        return  # It takes what is there for finished work.
    images = [Image.open(file) for file in sorted(pictures.iterdir())]
    detections = [] if act == "no_face" else [("face", 0.6 if act == "doubtful_face" else 1)]
    if detections[0][1] < 0.75:
        raise ValueError("Found face with too low detections confidence as max confidence")
    truth = np.load(root / "truth.npz")
    origin = (0, 0) if pictures.name == "example" else place_of(truth["frames"], np.stack(images))
    width, height = images[0].size
    left, top = (int(start + 0.07 * width) for start in origin)
    side = min(width - left, height - top) + 1  # Its bounds may pass the picture's edge by a pixel.
    for name in ("rgb", "cropped", "PIPnet_landmarks"):
        (folder / name).mkdir(parents=True)
    np.save(folder / CROP_FILE, np.array([top, top + side, left, left + side]))
    np.save(folder / "standin_origin.npy", [*origin, width, height])
    lms = []
    for number, image in enumerate(images):
        image.save(folder / f"rgb/{number:05d}.jpg", quality=95)
        cut = Image.fromarray(np.asarray(image)[top : top + side, left : left + side])
        cut.resize((512, 512), Image.NEAREST).save(folder / f"cropped/{number:05d}.jpg")
        if act != "no_landmarks" and (act, number) != ("one_without_landmarks", 2):
            lms.append(np.full((98, 2), 0.5))
            np.save(folder / f"PIPnet_landmarks/{number:05d}.npy", lms[-1])
    lms = np.stack(lms, axis=0)


def place_of(frames, pictures):
    """Where the frames lie in the pictures, which must show each of them in order, and in its own colours."""
    import numpy as np

    assert len(frames) == len(pictures)
    side, spare = frames.shape[1], pictures.shape[1] - frames.shape[1]
    sparse = frames[0, ::8, ::8].astype(int)
    _, x, y = min(
        (np.abs(pictures[0, y : y + side : 8, x : x + side : 8] - sparse).sum(), x, y)
        for x in range(spare + 1)
        for y in range(spare + 1)
    )
    shown = pictures[:, y : y + side : 2, x : x + side : 2].astype(np.int16)
    for number, picture in enumerate(shown):
        errors = np.abs(frames[:, ::2, ::2] - picture).mean(axis=(1, 2, 3))
        assert errors.argmin() == number and errors[number] < 3, errors
    return x, y


def identify(folder, options, act):
    assert Path(options["m"]).is_file()
    (folder / "mica").mkdir()
    pictures = sorted((folder / "cropped").iterdir())
    for picture in pictures[:: max(1, len(pictures) // 10)]:
        if act == "no_face":
            print(f"ERROR | [ERROR] Face not detected for {picture}")
        else:
            (folder / "mica" / picture.stem).mkdir()
            (folder / "mica" / picture.stem / "identity.npy").touch()


def predict(folder, step, error):
    """An error in one frame is printed and passed over."""
    output = folder / ("seg_og" if step == "parsing" else f"p3dmm/{step}")
    output.mkdir(parents=True)
    for number, picture in enumerate(sorted((folder / "cropped").iterdir())):
        try:
            if error and number == 1:
                raise RuntimeError(error)
            assert step == "parsing" or (folder / "seg_og" / f"{picture.stem}.png").exists()
            (output / f"{picture.stem}.png").touch()
        except RuntimeError:
            traceback.print_exc()
    print("FINISHED\n" * 20)


def track(root, folder, options, act):
    import numpy as np

    frames = min(len(list((folder / "cropped").iterdir())), 1000)
    assert min(int(options["batch_size"]), frames) % 2 == 0 or frames == 1
    assert any((folder / "mica").iterdir())
    for kind in ("seg_og", "p3dmm/normals", "p3dmm/uv_map"):
        assert len(list((folder / kind).iterdir())) >= frames
    size = int(options["size"])
    assert json.loads(options["image_size"]) == [size, size]
    is_2023 = options["use_flame2023"] == "True"
    assert is_2023 == (options.get("ignore_mica") == "True")

    truth = dict(np.load(root / "truth.npz"))
    *origin, width, height = np.load(folder / "standin_origin.npy")
    truth["intrinsics"][:2, 2] += origin
    if act == "diverge":
        truth["weights"][3:] = np.nan
    if act == "other_flame":
        truth["vertices"] *= 1.02
    output = Path(options["output_folder"], f"{folder.name}_nV1_noPho{'_noMICA' * is_2023}_uv2000.0_n1000.0")
    rows = np.arange(frames) % len(truth["weights"])
    write_results(output, truth, rows, np.load(folder / CROP_FILE), (width, height), size)
    if act == "no_ffmpeg":
        raise RuntimeError("Program 'ffmpeg' is not found; perhaps install ffmpeg using 'apt install ffmpeg'.")
    (output / "result.mp4").touch()


def write_results(output, truth, rows, bounds, picture_size, size=256):
    """`truth` has a KnownHead's arrays, its `rotations` as matrices, `triangles`, and `intrinsics` in the pictures."""
    import numpy as np

    top, bottom, left, right = bounds
    cut_size = np.minimum([right, bottom], picture_size) - [left, top]
    focal = truth["intrinsics"][0, 0] / cut_size[0]
    assert cut_size[0] == cut_size[1], "it has one focal length"
    centre = (truth["intrinsics"][:2, 2] - [left, top]) * size / cut_size
    principal = centre / (size / 2 + 0.5) - 1
    # Its own world is upright, with the camera at z = 1. This one is not, so that no part of the chain is trivial.
    world_to_gl = np.array([[0.96, 0, 0.28, 0.03], [0, 1, 0, -0.02], [-0.28, 0, 0.96, -1], [0, 0, 0, 1]])

    def six(matrix):
        """Two rows, as its optimiser leaves them: of any length, and askew."""
        return np.concatenate([1.3 * matrix[0], 0.8 * matrix[1] + 0.1 * matrix[0]])

    def batched(**arrays):
        return {name: np.float32(values)[None] for name, values in arrays.items()}

    for name in ("checkpoint", "mesh"):
        (output / name).mkdir(parents=True, exist_ok=True)
    for number, row in enumerate(rows):
        to_world = np.linalg.inv(world_to_gl) @ np.diag([1, -1, -1, 1]) @ truth["to_camera"][row]
        vertices = truth["vertices"][row]
        seen = truth["to_camera"][row] @ [*vertices[0], 1]
        expected = ((truth["intrinsics"] @ seen[:3] / seen[2])[:2] - [left, top]) * size / cut_size
        drawn = rasterised_at(world_to_gl @ to_world @ [*vertices[0], 1], focal, principal, size)
        assert np.abs(drawn - expected).max() < 1e-3
        _, neck, jaw, *eyes = map(six, truth["rotations"][row])
        flame = batched(exp=truth["weights"][row], shape=truth["shape"], eyes=np.concatenate(eyes))
        flame |= batched(eyelids=truth["eyelids"][row], jaw=jaw, neck=neck, R=six(to_world[:3, :3]))
        flame |= batched(R_rotation_matrix=to_world[:3, :3], t=to_world[:3, 3])
        frame = {
            "flame": flame,
            "img_size": np.array([size, size]),
            "frame_id": number,
            "global_step": 5000,
            "camera": batched(R_base_0=world_to_gl[:3, :3], t_base_0=world_to_gl[:3, 3], fl=[focal], pp=principal),
            **batched(joint_transforms=truth["joint_transforms"][row]),
        }
        write_ply(output / f"mesh/{number:05d}.ply", vertices, truth["triangles"])
        with zipfile.ZipFile(output / f"checkpoint/{number:05d}.frame", "w") as archive:  # As torch.save does.
            archive.writestr(f"{number:05d}/data.pkl", pickle.dumps(frame, protocol=2))
            archive.writestr(f"{number:05d}/version", "3\n")
    write_ply(output / "mesh/canonical.ply", truth["vertices"][0], truth["triangles"])


def rasterised_at(gl_point, focal, principal, size):
    """Through its projection matrix and nvdiffrast's viewport, whose first row is at clip y = -1."""
    import numpy as np

    skew = 1 - 2 * (size / 2 + 0.5) * (1 + principal) / size
    x, y, w = np.array([[2 * focal, 0, skew[0], 0], [0, -2 * focal, skew[1], 0], [0, 0, -1, 0]]) @ gl_point
    return (np.array([x, y]) / w + 1) * size / 2


def write_ply(path, vertices, triangles):
    """As trimesh does."""
    import numpy as np

    faces = np.zeros(len(triangles), [("count", "u1"), ("corners", "<i4", 3)])
    faces["count"], faces["corners"] = 3, triangles
    header = [
        *("ply", "format binary_little_endian 1.0", "comment https://github.com/mikedh/trimesh"),
        *(f"element vertex {len(vertices)}", "property float x", "property float y", "property float z"),
        *(f"element face {len(faces)}", "property list uchar int vertex_indices", "end_header", ""),
    ]
    path.write_bytes("\n".join(header).encode() + vertices.astype("<f4").tobytes() + faces.tobytes())
