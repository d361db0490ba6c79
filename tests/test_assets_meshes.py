"""Static glTF geometry and materials, against known answers and against trimesh."""

import numpy as np
import pytest
import trimesh

from rushes.rendering.assets.library import AssetLibrary
from tests.gltf_files import SQUARE, SQUARE_UVS, Gltf, own_cache, png, turn  # noqa: F401

COLOURS = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 0]]], np.uint8)


@pytest.fixture
def meshes_of(tmp_path):
    def read(gltf, name="thing.glb"):
        gltf.write(tmp_path / name)
        library = AssetLibrary(tmp_path)
        assert library.problems == []
        return library.props()[0].meshes

    return read


def corners(meshes):
    return np.concatenate([mesh.positions[mesh.triangles] for mesh in meshes])


def textured(gltf, pixels=COLOURS, use=None, **sampler):
    return {"pbrMetallicRoughness": {"baseColorTexture": {"index": gltf.texture(pixels, **sampler), **(use or {})}}}


def texels(mesh):
    """What a repeating, unfiltered texture shows at each vertex."""
    height, width = mesh.material.texture.shape[:2]
    columns, rows = np.floor(mesh.uvs % 1 * (width, height)).astype(int).T
    return mesh.material.texture[rows, columns]


@pytest.mark.parametrize("name", ["thing.glb", "thing.gltf", "deep/er/THING.GLB"])
def test_containers(meshes_of, name):
    (mesh,) = meshes_of(Gltf().square(), name)
    assert np.array_equal(mesh.positions, SQUARE) and mesh.triangles.tolist() == [[0, 1, 2], [0, 2, 3]]


def test_percent_encoded_files_beside_and_above_and_a_bom(tmp_path):
    gltf = Gltf()
    gltf.add("textures", source=gltf.add("images", uri="../t%C3%A9x/a%2Bb.png"))
    gltf.square({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}, TEXCOORD_0=SQUARE_UVS)
    path = gltf.write(tmp_path / "kit/thing.gltf", uri="my%20data.bin")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b", ", b",\r\n"))
    (tmp_path / "kit/my data.bin").write_bytes(gltf.data)
    (tmp_path / "téx").mkdir()
    (tmp_path / "téx/a+b.png").write_bytes(png(COLOURS))
    (mesh,) = AssetLibrary(tmp_path).props()[0].meshes
    assert np.array_equal(mesh.positions, SQUARE) and np.array_equal(mesh.material.texture, COLOURS)


def test_interleaved_and_normalised_accessors(meshes_of):
    gltf = Gltf()
    rows = np.zeros(4, [("colour", "u1", 4), ("position", "<i2", 3), ("padding", "u1", 2)])
    rows["colour"], rows["position"] = (
        [255, 51, 0, 255],
        [[-32768, 0, 0], [32767, 0, 0], [32767, 32767, 0], [0, 32767, 0]],
    )
    common = {"bufferView": gltf.view(rows.tobytes()[:-2], byteStride=12), "count": 4, "normalized": True}
    colour = gltf.add("accessors", componentType=5121, type="VEC4", **common)
    position = gltf.add("accessors", componentType=5122, type="VEC3", byteOffset=4, **common)
    gltf.json["extensionsRequired"] = ["KHR_mesh_quantization"]
    (mesh,) = meshes_of(gltf.square(POSITION=position, COLOR_0=colour))
    assert mesh.positions.tolist() == [[-1, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
    assert np.allclose(mesh.colours, [1, 0.2, 0])


@pytest.mark.parametrize(("node", "top"), [({}, 2.5), ({"weights": [1]}, 4), ({"weights": [0]}, 2)])
def test_default_morph_weights_of_a_sparse_target(meshes_of, node, top):
    gltf = Gltf().square()
    indices = {"bufferView": gltf.view(bytes([2])), "componentType": 5121}
    sparse = {"count": 1, "indices": indices, "values": {"bufferView": gltf.view(np.float32([0, 2, 0]).tobytes())}}
    target = gltf.add("accessors", componentType=5126, count=4, type="VEC3", sparse=sparse)
    gltf.json["meshes"][0]["primitives"][0]["targets"] = [{"POSITION": target}]
    gltf.json["meshes"][0]["weights"] = [0.25]
    gltf.json["nodes"][0].update(node)
    assert meshes_of(gltf)[0].positions[:, 1].tolist() == [0, 0, top, 2]


def test_a_sparse_accessor_replaces_stored_elements(meshes_of):
    gltf = Gltf()
    indices = {"bufferView": gltf.view(np.uint16([9, 3]).tobytes()), "byteOffset": 2, "componentType": 5123}
    sparse = {"count": 1, "indices": indices, "values": {"bufferView": gltf.view(np.float32([0, 7, 0]).tobytes())}}
    (mesh,) = meshes_of(gltf.square(POSITION=gltf.accessor(SQUARE, sparse=sparse)))
    assert mesh.positions.tolist() == [*SQUARE[:3].tolist(), [0, 7, 0]]


@pytest.mark.parametrize(("mode", "order"), [(4, [0, 1, 2, 0, 2, 3]), (5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_lists_strips_and_fans_without_indices_or_normals(meshes_of, mode, order):
    gltf = Gltf()
    gltf.add("nodes", mesh=gltf.mesh(options={"mode": mode}, POSITION=SQUARE[order]))
    gltf.add("nodes", mesh=gltf.mesh(options={"mode": 1}, POSITION=SQUARE * 9))  # Lines are not drawn.
    (mesh,) = meshes_of(gltf)
    surface = trimesh.Trimesh(mesh.positions, mesh.triangles)
    assert surface.area == 4 and np.allclose(surface.centroid, [0, 1, 0]) and len(surface.edges_unique) == 5
    assert np.allclose(surface.face_normals, [0, 0, 1]) and np.allclose(mesh.normals, [0, 0, 1])


def test_a_hierarchy_agrees_with_trimesh(meshes_of, tmp_path):
    gltf, random = Gltf(), np.random.default_rng(0)
    box = gltf.box((0, 0, 0), (1, 2, 3))
    for node in range(6):
        if node % 2:
            matrix = trimesh.transformations.random_rotation_matrix(random.random(3), translate=3) @ np.diag(
                [2, 1, 1, 1]
            )
            place = {"matrix": matrix.T.ravel().tolist()}
        else:
            rotation = trimesh.unitize(random.normal(size=4)).tolist()
            place = {"translation": [1, -2, node], "rotation": rotation, "scale": random.uniform(0.5, 2, 3).tolist()}
        gltf.add("nodes", mesh=box, children=[node - 1] if node else [], **place)
    ours = corners(meshes_of(gltf))
    theirs = trimesh.load_scene(tmp_path / "thing.glb").to_mesh()
    base = [theirs.bounds[:, 0].mean(), theirs.bounds[0, 1], theirs.bounds[:, 2].mean()]
    distances = np.abs(ours[:, None] - (theirs.triangles - base)).max(axis=(2, 3))
    assert len(ours) == 72 and max(distances.min(axis=0).max(), distances.min(axis=1).max()) < 1e-4


@pytest.mark.parametrize("scale", [(1, 2, 3), (-1, 2, 3), (-1, -2, 3), (-1, -2, -3)])
def test_mirrored_and_stretched_meshes_face_outward(meshes_of, scale):
    ball, gltf = trimesh.creation.icosphere(2), Gltf()
    gltf.add("nodes", mesh=gltf.mesh(ball.faces, POSITION=ball.vertices, NORMAL=ball.vertices))
    gltf.add("nodes", scale=scale, children=[0])
    (mesh,) = meshes_of(gltf)
    assert trimesh.Trimesh(mesh.positions, mesh.triangles).volume == pytest.approx(6 * ball.volume, rel=1e-5)
    assert np.allclose(mesh.normals, trimesh.unitize((mesh.positions - (0, 2, 0)) / np.square(scale)), atol=1e-5)


def test_only_the_default_scene_is_shown(meshes_of):
    gltf = Gltf().square().square(POSITION=SQUARE * 3).square()
    gltf.json["nodes"][2]["scale"] = [0, 0, 0]
    gltf.json.update(scene=1, scenes=[{"nodes": [0]}, {"nodes": [1, 2]}])
    (mesh,) = meshes_of(gltf)
    assert np.array_equal(mesh.positions, SQUARE * 3)


def test_faces_that_disagree_are_shown_from_both_sides(meshes_of):
    gltf = Gltf()
    gltf.add("nodes", mesh=gltf.mesh([0, 1, 2, 0, 3, 2], POSITION=SQUARE, NORMAL=[[0, 0, 1]] * 4))
    (mesh,) = meshes_of(gltf)
    assert mesh.material.is_double_sided and mesh.normals[:, 2].tolist() == [1, 1, 1, -1, -1, -1]


def test_factors_and_vertex_colours(meshes_of):
    pbr = {"baseColorFactor": [0.5, 1, 0.25, 0], "roughnessFactor": 0.25, "metallicFactor": 0.5}
    (mesh,) = meshes_of(Gltf().square({"pbrMetallicRoughness": pbr, "doubleSided": True}, COLOR_0=[[1, 0.5, 0.5]] * 4))
    material = mesh.material
    assert np.allclose(mesh.colours, [0.5, 0.5, 0.125]) and material.texture is None
    assert (material.roughness, material.metallic, material.emission, material.is_double_sided) == (0.25, 0.5, 0, True)


def test_a_metallic_roughness_texture_counts_by_its_mean(meshes_of):
    gltf = Gltf()
    pbr = {"metallicRoughnessTexture": {"index": gltf.texture([[[255, 102, 0]]])}}
    material = meshes_of(gltf.square({"pbrMetallicRoughness": pbr}))[0].material
    assert (material.roughness, material.metallic) == (pytest.approx(0.4), 0)


@pytest.mark.parametrize("base", [0, 1])
def test_emission_gives_off_as_much_light_as_asked(meshes_of, base):
    material = {
        "pbrMetallicRoughness": {"baseColorFactor": [base, base / 2, 0, 1]},
        "emissiveFactor": [1, 0.5, 0],
        "extensions": {"KHR_materials_emissive_strength": {"emissiveStrength": 4}},
    }
    (mesh,) = meshes_of(Gltf().square(material))
    assert np.allclose(mesh.colours * mesh.material.emission, [4, 2, 0])


def test_the_texture_transform_of_the_specification_s_example_shows_the_lower_left_quarter(meshes_of):
    gltf = Gltf()
    transform = {"offset": [0, 1], "rotation": np.pi / 2, "scale": [0.5, 0.5], "texCoord": 1}
    material = textured(gltf, use={"extensions": {"KHR_texture_transform": transform}})
    (mesh,) = meshes_of(gltf.square(material, TEXCOORD_0=SQUARE_UVS * 0, TEXCOORD_1=SQUARE_UVS))
    assert np.allclose(mesh.uvs, [[0.5, 1], [0.5, 0.5], [0, 0.5], [0, 1]], atol=1e-6)


@pytest.mark.parametrize(("wrap", "columns"), [(10497, [1, 0, 0, 1]), (33071, [0, 0, 1, 1]), (33648, [0, 0, 1, 0])])
def test_wrap_modes(meshes_of, wrap, columns):
    gltf = Gltf()
    uvs = [[u, 0.75] for u in (-0.25, 0.25, 1.25, 1.75)]
    (mesh,) = meshes_of(gltf.square(textured(gltf, wrapS=wrap), TEXCOORD_0=uvs))
    assert np.array_equal(texels(mesh), COLOURS[1, columns])


@pytest.mark.parametrize(
    ("options", "kept"),
    [({}, None), ({"alphaMode": "MASK", "alphaCutoff": 0.2}, [0, 1, 1, 1]), ({"alphaMode": "BLEND"}, [0, 0, 1, 1])],
)
def test_alpha_modes(meshes_of, options, kept):
    gltf = Gltf()
    material = textured(gltf, [[[9, 8, 7, alpha] for alpha in (0, 100, 150, 255)]])
    texture = meshes_of(gltf.square(material | options, TEXCOORD_0=SQUARE_UVS))[0].material.texture
    assert (texture[..., :3] == (9, 8, 7)).all()
    assert texture.shape[2] == 3 if kept is None else (texture[0, :, 3] / 255).tolist() == kept


def test_clear_glass_is_left_out(meshes_of):
    glass = {"alphaMode": "BLEND", "pbrMetallicRoughness": {"baseColorFactor": [1, 1, 1, 0.2]}}
    assert len(meshes_of(Gltf().square().square(glass))) == 1


def test_a_large_texture_is_reduced_and_shared_between_files(tmp_path):
    for name in "ab":
        gltf = Gltf()
        gltf.square(textured(gltf, np.tile(COLOURS, (1, 2048, 1))), TEXCOORD_0=SQUARE_UVS).write(
            tmp_path / f"{name}.glb"
        )
    first, second = (prop.meshes[0].material for prop in AssetLibrary(tmp_path).props())
    assert first is second and first.texture.shape == (1, 2048, 3)
    assert np.abs(first.texture - COLOURS.mean(axis=(0, 1))).max() <= 1


def test_an_animated_thing_without_limbs_is_a_prop(meshes_of):
    gltf = Gltf().square()
    gltf.animation("Spin", [0, 1], {(0, "rotation"): turn("z", [0, 90])})
    assert np.array_equal(meshes_of(gltf)[0].positions, SQUARE)
