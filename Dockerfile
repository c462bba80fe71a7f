FROM python:3.11.14-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
RUN python3 -m venv /opt/borso
COPY pyproject.toml constraints.txt README.md ./
COPY borso borso
COPY indexer indexer
COPY app app
COPY migrations migrations
RUN /opt/borso/bin/pip install --constraint constraints.txt ".[postgres,s3,cluster,heic]"

FROM python:3.11.14-slim-bookworm
RUN useradd --uid 10001 --user-group --create-home borso \
    && install -d -o borso -g borso -m 700 /data \
    && mkdir /import
COPY --from=build /opt/borso /opt/borso
# Compiled kernels and downloaded models go on the volume, so that a new container starts quickly.
ENV PATH=/opt/borso/bin:$PATH \
    BORSO_DATA=/data \
    BORSO_HOST=0.0.0.0 \
    BORSO_IMPORT_ROOTS=/import \
    NUMBA_CACHE_DIR=/data/cache/numba \
    HF_HOME=/data/cache/huggingface
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=120s \
    CMD ["python3", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.getenv('BORSO_PORT', 8000))); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["borso", "serve"]
