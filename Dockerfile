FROM python:3.14-slim

COPY requirements.txt /source/
RUN pip install --no-cache-dir --requirement /source/requirements.txt
COPY . /source
RUN pip install --no-cache-dir --no-deps /source

# A Hugging Face Space runs as user 1000.
RUN useradd --create-home --uid 1000 lens && install --directory --owner lens /data
USER lens
WORKDIR /home/lens

# With the photographs' backbone inside, the image never needs a network.
RUN python -c "from engine.models import loaded_slots; loaded_slots()"

ENV GRADIO_SERVER_NAME=0.0.0.0 XDG_DATA_HOME=/data HF_HUB_OFFLINE=1
VOLUME /data
EXPOSE 7860
ENTRYPOINT ["retinalens"]
