# From the top of the checkout: docker build -f docker/Dockerfile -t exactree .
ARG BASE=python:3.12-slim

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
COPY requirements/runtime.txt /tmp/
RUN python3 -m venv /opt/exactree && /opt/exactree/bin/pip install -r /tmp/runtime.txt
COPY . /source
RUN /opt/exactree/bin/pip install --no-deps /source
RUN EXACTREE_CACHE_DIR=/opt/kernels /opt/exactree/bin/python -m exactree.solver.kernels \
    --every-processor

FROM ${BASE}
RUN useradd --uid 10001 --create-home exactree && install -d -o exactree /data
COPY --from=build /opt/exactree /opt/exactree
# Writable, because an x86-64 processor without AVX2 gets its own kernels at the first start.
COPY --from=build --chown=10001 /opt/kernels /var/cache/exactree
ENV PATH=/opt/exactree/bin:$PATH \
    EXACTREE_CACHE_DIR=/var/cache/exactree \
    EXACTREE_DATABASE=/data/jobs.sqlite \
    EXACTREE_HOST=0.0.0.0 \
    EXACTREE_PORT=8000
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=5m CMD ["python", "-c", \
    "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['EXACTREE_PORT'])); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["exactree"]
CMD ["serve"]
