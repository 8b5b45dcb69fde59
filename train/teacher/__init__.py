"""The teacher: a large pretrained network that labels photos for the small one to learn from."""
