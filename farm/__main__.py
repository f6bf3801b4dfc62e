from farm.commands import main

raise SystemExit(main())
