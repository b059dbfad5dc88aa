"""One function a command, which joins the rooms below."""
