"""What servers really send, read into messages that are legal to send back."""
