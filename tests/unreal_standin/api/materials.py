"""Materials of one colour, made from a script."""

from __future__ import annotations

from .assets import Asset, Factory
from .strict import Class, Object, Property, declare_enum

MaterialProperty = declare_enum("MaterialProperty", "MP_EMISSIVE_COLOR MP_BASE_COLOR")
MaterialShadingModel = declare_enum("MaterialShadingModel", "MSM_UNLIT MSM_DEFAULT_LIT")


class MaterialInterface(Asset):
    pass


class Material(MaterialInterface):
    shading_model = Property("MaterialShadingModel", MaterialShadingModel.MSM_DEFAULT_LIT, attribute=False)

    def __init__(self, outer=None, name="None"):
        super().__init__(outer, name)
        self._inputs, self._look = {}, {"colour": (0.0, 0.0, 0.0), "lit": True}


class MaterialFactoryNew(Factory):
    _makes = Material


class MaterialExpression(Object):
    pass


class MaterialExpressionConstant3Vector(MaterialExpression):
    constant = Property("LinearColor", ())


class MaterialEditingLibrary(Object):
    @staticmethod
    def create_material_expression(
        material: Material, expression_class: Class, node_pos_x: int = 0, node_pos_y: int = 0
    ) -> MaterialExpression:
        return expression_class._type(material)

    @staticmethod
    def connect_material_property(
        from_expression: MaterialExpression, from_output_name: str, property_: MaterialProperty
    ):
        if from_output_name == "":
            from_expression.get_outer()._inputs[property_] = from_expression
        return from_output_name == ""

    @staticmethod
    def recompile_material(material: Material):
        """Edits show only after this."""
        lit = material.get_editor_property("shading_model") is not MaterialShadingModel.MSM_UNLIT
        node = material._inputs.get(MaterialProperty.MP_BASE_COLOR if lit else MaterialProperty.MP_EMISSIVE_COLOR)
        material._look = {"colour": node.constant.to_tuple()[:3] if node else (0.0, 0.0, 0.0), "lit": lit}
