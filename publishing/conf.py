"""Sphinx's settings for the site."""

project = html_title = "carat-sim"
extensions = ["myst_parser"]
myst_heading_anchors = 3
myst_number_code_blocks = ["c"]
smartquotes = False  # it would turn an option's two hyphens into a dash
html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_js_files = ["site.js"]
html_show_search_summary = False  # a page that is opened from a disk may not fetch others
html_copy_source = html_show_copyright = html_use_index = False
suppress_warnings = ["misc.highlighting_failure"]
