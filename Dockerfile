# One image for a laptop, a KubeRay node or a trainer. torch's wheel brings CUDA; the host brings the driver.
FROM python:3.11-slim-bookworm

# EGL for `multicam`, and wget for KubeRay's probes.
RUN apt-get update \
 && apt-get install -y --no-install-recommends libegl1 libgl1 libegl-mesa0 libgl1-mesa-dri wget \
 && rm -rf /var/lib/apt/lists/*

COPY . /opt/rushes
RUN pip install --no-cache-dir -c /opt/rushes/constraints.txt "/opt/rushes[all]" "ray[default]" \
 && useradd --create-home --uid 1000 rushes

# Without `graphics`, NVIDIA's runtime leaves out EGL, and scenes are drawn on the CPU.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics
COPY deploy/nvidia-egl.json /usr/share/glvnd/egl_vendor.d/10_nvidia.json

# `ray start` would report usage, report that it does not, and ask cloud metadata servers where it is.
ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9
USER rushes
WORKDIR /home/rushes
RUN echo '{}' > ray_bootstrap_config.yaml

CMD ["rushes", "--help"]
