"""The parts of a glTF 2.0 document that are used, with the specification's defaults."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveInt
from pydantic import NonNegativeInt as Index
from pydantic.alias_generators import to_camel

from rushes.schemas.scene_plan import Vector

Quadruple = tuple[float, float, float, float]


class Entry(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, allow_inf_nan=False, defer_build=True)


class Asset(Entry):
    version: str = Field(pattern=r"^2\.")
    copyright: str = ""
    extras: Any = None


class Buffer(Entry):
    byte_length: Index
    uri: str | None = None


class BufferView(Entry):
    buffer: Index
    byte_length: Index
    byte_offset: Index = 0
    byte_stride: int = Field(0, ge=0, le=252)


class SparseValues(Entry):
    buffer_view: Index
    byte_offset: Index = 0


class SparseIndices(SparseValues):
    component_type: Literal[5121, 5123, 5125]


class Sparse(Entry):
    count: PositiveInt
    indices: SparseIndices
    values: SparseValues


class Accessor(Entry):
    component_type: Literal[5120, 5121, 5122, 5123, 5125, 5126]
    count: PositiveInt
    type: str
    buffer_view: Index | None = None
    byte_offset: Index = 0
    normalized: bool = False
    sparse: Sparse | None = None


class Image(Entry):
    uri: str | None = None
    buffer_view: Index | None = None


class Sampler(Entry):
    wrap_s: int = 10497
    wrap_t: int = 10497


class TextureSource(Entry):
    source: Index | None = None


class TextureExtensions(Entry):
    webp: TextureSource = Field(default_factory=TextureSource, alias="EXT_texture_webp")


class Texture(TextureSource):
    sampler: Index | None = None
    extensions: TextureExtensions = Field(default_factory=TextureExtensions)


class TextureTransform(Entry):
    offset: tuple[float, float] = (0, 0)
    rotation: float = 0
    scale: tuple[float, float] = (1, 1)
    tex_coord: Index | None = None


class TextureUseExtensions(Entry):
    transform: TextureTransform = Field(default_factory=TextureTransform, alias="KHR_texture_transform")


class TextureUse(Entry):
    index: Index
    tex_coord: Index = 0
    extensions: TextureUseExtensions = Field(default_factory=TextureUseExtensions)


class MetallicRoughness(Entry):
    base_color_factor: Quadruple = (1, 1, 1, 1)
    base_color_texture: TextureUse | None = None
    metallic_factor: float = 1
    roughness_factor: float = 1
    metallic_roughness_texture: TextureUse | None = None


class SpecularGlossiness(Entry):
    diffuse_factor: Quadruple = (1, 1, 1, 1)
    diffuse_texture: TextureUse | None = None
    glossiness_factor: float = 1


class EmissiveStrength(Entry):
    emissive_strength: NonNegativeFloat = 1


class MaterialExtensions(Entry):
    glossy: SpecularGlossiness | None = Field(default=None, alias="KHR_materials_pbrSpecularGlossiness")
    emission: EmissiveStrength = Field(default_factory=EmissiveStrength, alias="KHR_materials_emissive_strength")


class Material(Entry):
    pbr_metallic_roughness: MetallicRoughness = Field(default_factory=MetallicRoughness)
    emissive_factor: Vector = (0, 0, 0)
    emissive_texture: TextureUse | None = None
    alpha_mode: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    alpha_cutoff: float = 0.5
    double_sided: bool = False
    extensions: MaterialExtensions = Field(default_factory=MaterialExtensions)


class Primitive(Entry):
    attributes: dict[str, Index]
    indices: Index | None = None
    material: Index | None = None
    mode: int = Field(4, ge=0, le=6)
    targets: list[dict[str, Index]] = []


class Mesh(Entry):
    primitives: list[Primitive]
    weights: list[float] = []


class Node(Entry):
    name: str = ""
    children: list[Index] = []
    mesh: Index | None = None
    skin: Index | None = None
    matrix: list[float] | None = Field(None, min_length=16, max_length=16)
    translation: Vector = (0, 0, 0)
    rotation: Quadruple = (0, 0, 0, 1)
    scale: Vector = (1, 1, 1)
    weights: list[float] | None = None


class Skin(Entry):
    joints: list[Index] = Field(min_length=1)
    inverse_bind_matrices: Index | None = None


class Scene(Entry):
    nodes: list[Index] = []


class ChannelTarget(Entry):
    path: str
    node: Index | None = None


class Channel(Entry):
    sampler: Index
    target: ChannelTarget


class AnimationSampler(Entry):
    input: Index
    output: Index
    interpolation: Literal["STEP", "LINEAR", "CUBICSPLINE"] = "LINEAR"


class Animation(Entry):
    name: str = ""
    channels: list[Channel]
    samplers: list[AnimationSampler]


class Document(Entry):
    asset: Asset
    extensions_required: list[str] = []
    scene: Index = 0
    scenes: list[Scene] = []
    nodes: list[Node] = []
    meshes: list[Mesh] = []
    skins: list[Skin] = []
    animations: list[Animation] = []
    materials: list[Material] = []
    textures: list[Texture] = []
    samplers: list[Sampler] = []
    images: list[Image] = []
    accessors: list[Accessor] = []
    buffer_views: list[BufferView] = []
    buffers: list[Buffer] = []
