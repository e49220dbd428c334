# From the repository's root:  docker build --file infra/Dockerfile --tag pricewire .
FROM python:3.11-slim-bookworm AS build
RUN apt-get update && apt-get install --yes --no-install-recommends build-essential
WORKDIR /source
COPY . .
RUN python -m venv /opt/pricewire \
    && /opt/pricewire/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim-bookworm
# tini reaps the processes that a crashed browser leaves behind.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends chromium-headless-shell fonts-liberation tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home pricewire \
    && install --directory --owner pricewire --group pricewire --mode 700 /data
COPY --from=build /opt/pricewire /opt/pricewire
ENV PATH=/opt/pricewire/bin:$PATH PRICEWIRE_HOME=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8750
ENTRYPOINT ["tini", "--", "pricewire"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8750"]
