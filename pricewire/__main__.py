from pricewire.cli import main

main()
