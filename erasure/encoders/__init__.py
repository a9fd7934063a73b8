"""Turn raw data (texts, images and tables) into vectors, usually with a pretrained model."""
