"""The Review workspace: it joins the library to its views."""
