from lorelog.tools.cli import main

main()
