"""The host side of the Unreal Engine renderer."""
