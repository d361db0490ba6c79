"""The built-in renderer: moderngl on EGL."""
