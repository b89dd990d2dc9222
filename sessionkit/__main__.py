from sessionkit.cli.main import main

raise SystemExit(main())
