"""The requests that OpenAI refuses. The rules are its own, and the words are ours."""
