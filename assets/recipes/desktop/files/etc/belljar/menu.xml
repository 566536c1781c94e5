<?xml version="1.0" encoding="UTF-8"?>
<openbox_menu xmlns="http://openbox.org/3.4/menu">
  <menu id="root-menu" label="Apps">
    <item label="Browser"><action name="Execute"><command>belljar-launch chromium</command></action></item>
    <item label="Files"><action name="Execute"><command>belljar-launch pcmanfm</command></action></item>
    <item label="Editor"><action name="Execute"><command>belljar-launch mousepad</command></action></item>
    <item label="Terminal"><action name="Execute"><command>belljar-launch lxterminal</command></action></item>
  </menu>
</openbox_menu>
