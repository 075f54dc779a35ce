# From the repository's root: docker build -f deploy/Dockerfile -t gridarena .
# It has PyPI's torch and the gpu extra, and works with and without a GPU.
FROM python:3.11-slim

# KubeRay's health checks use wget. SuperSuit's tinyscaler has no wheel for ARM, and is compiled there.
RUN apt-get update && apt-get install -y --no-install-recommends wget gcc libc6-dev && rm -rf /var/lib/apt/lists/*
COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt '/src[gpu]' 'ray[default]' && rm -r /src

RUN useradd --create-home arena
USER arena
WORKDIR /home/arena
# Without the URL and the file, a head would still report that reporting is off, and ask the cloud where it runs.
ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=""
RUN echo '{}' > ray_bootstrap_config.yaml
CMD ["gridarena", "--help"]
