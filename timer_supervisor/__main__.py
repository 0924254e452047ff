from timer_supervisor.main import main

raise SystemExit(main())
