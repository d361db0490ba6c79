"""The user's own characters, animations, props and HDRIs."""
