FROM python:3.13-slim

WORKDIR /app
COPY requirements.txt .
COPY vendor vendor
RUN pip install --no-cache-dir -r requirements.txt
COPY desk desk
COPY documents documents
COPY tests/recordings tests/recordings

RUN useradd --create-home desk && install -d -o desk -m 700 /data
USER desk
ENV DESK_DATA=/data
VOLUME /data

EXPOSE 8000
HEALTHCHECK --start-period=2m CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
CMD ["python", "-m", "desk", "serve", "--host", "0.0.0.0", "--workers", "2"]
