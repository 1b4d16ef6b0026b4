# In the top folder of the checkout: make bin/bitflow-step && docker build -f examples/river/Dockerfile -t bitflow-river .
FROM python:3.13-slim
WORKDIR /app
COPY examples/river/requirements.txt .
COPY sdk/python /tmp/sdk
RUN pip install --no-cache-dir -r requirements.txt /tmp/sdk
COPY bin/bitflow-step /usr/local/bin/
COPY examples/river/score.py .
USER 65532:65532
