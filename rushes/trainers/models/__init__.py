"""ViDS and DepthDirector, the flow that they learn, and its sampler."""
