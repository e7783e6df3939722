# The headers are written to be read as text. This tells Doxygen the rest, and keeps line numbers.

# The first comment is the file's.
1s,^/\*( |$),/** @header ,

# A header's name is no HTML tag.
/^#/!s|<(filch/[a-z_]+\.h)>|\1|g

# Indented lines in a comment are a code block.
s|^ \*   | *     |
