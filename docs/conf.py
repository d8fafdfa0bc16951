"""Sphinx's settings. The source folder is the checkout, since the pages link to its READMEs."""

project = "mv3dmae"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
include_patterns = ["README.md", "CHANGELOG.md", "docs/**", "configs/**", "projects/**"]
root_doc = "docs/index"
html_theme = "furo"
html_show_copyright = False
default_role = "code"
myst_heading_anchors = 3
autodoc_default_options = {"members": True, "member-order": "bysource"}
napoleon_use_ivar = True
