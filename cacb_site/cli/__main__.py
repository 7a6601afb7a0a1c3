from cacb_site.cli import main

main()
